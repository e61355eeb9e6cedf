import asyncio
import sys

import pytest


@pytest.fixture
def crewline(chat):
    """Runs the command beside the chat's bot.yaml. Returns its status and all that it printed."""

    async def run(*arguments, beside=chat.gateway):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", *map(str, arguments)),
            env=beside.environ,
            cwd=beside.config.parent,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        return process.returncode, output.decode()

    return run
