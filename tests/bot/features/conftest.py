import asyncio
import contextlib
import os

import pytest
from typer.testing import CliRunner

from bot.cli.commands import app


@pytest.fixture
def blame_in_terminal(chat):
    """Runs `crewline blame` in a folder, in a thread so that the simulators keep serving."""

    async def run(folder, location):
        env = {**dict.fromkeys(os.environ), **chat.gateway.environ}
        argv = ["blame", location, "--config", str(chat.gateway.config)]
        with contextlib.chdir(folder):
            return await asyncio.to_thread(
                CliRunner().invoke, app, argv, env=env, catch_exceptions=False
            )

    return run
