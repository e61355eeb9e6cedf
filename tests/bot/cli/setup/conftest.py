import asyncio
import contextlib
import os
import pty
import re
import shutil
import signal
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from bot.cli import app
from bot.cli.setup import slack as slack_guide
from bot.testing.gateway import Gateway, eventually
from bot.testing.parts import missing
from bot.testing.registration import LarkWithRegistration, SlackWithScopes


@pytest.fixture
async def slack():
    async with SlackWithScopes() as simulator:
        simulator.install(slack_guide.creation_link(slack_guide.GUIDE.needs([])))
        yield simulator


@pytest.fixture
async def lark():
    async with LarkWithRegistration() as simulator:
        yield simulator


@pytest.fixture
async def site(tmp_path):
    """A folder with no bot.yaml yet, and the gateway that would run from it."""
    gateway = Gateway(tmp_path / "site")
    yield gateway
    await gateway.aclose()


@pytest.fixture
def crewline(site):
    """Runs a command with no terminal, in a thread so that the simulators keep serving."""

    async def run(*arguments, **variables):
        env = {**dict.fromkeys(os.environ), **site.environ, **variables}
        argv = [*map(str, arguments), "--config", str(site.config)]
        return await asyncio.to_thread(
            CliRunner().invoke, app, argv, env=env, catch_exceptions=False
        )

    return run


class Terminal:
    def __init__(self, process, descriptor):
        self.process, self._descriptor = process, descriptor
        self._data, self._seen = b"", 0

    @property
    def screen(self):
        return re.sub(r"\x1b\[[\d;]*m|\r", "", self._data.decode(errors="replace"))

    def read(self):
        with contextlib.suppress(OSError):
            self._data += os.read(self._descriptor, 2**16)

    async def shows(self, pattern):
        try:
            found = await eventually(lambda: re.compile(pattern).search(self.screen, self._seen))
        except TimeoutError:
            raise AssertionError(f"{pattern} never showed:\n{self.screen}") from None
        self._seen = found.end()
        return found[0].strip()

    async def answer(self, question, text=""):
        await self.shows(rf"{question}.*: ")
        os.write(self._descriptor, f"{text}\n".encode())

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        os.write(self._descriptor, b"\n")  # Python misses a signal that comes just before a read.


@pytest.fixture
async def terminal(site):
    """Starts `crewline setup` on a pseudo-terminal."""
    loop, (ours, theirs), started = asyncio.get_running_loop(), pty.openpty(), []

    # A test run in the background ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    async def start(*arguments):
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "setup", "--config", site.config, *arguments),
            env={**site.environ, "COLUMNS": "120"},
            cwd=site.home,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
        )
        started.append(process)
        loop.add_reader(ours, (terminal := Terminal(process, ours)).read)
        return terminal

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
        await process.wait()
    loop.remove_reader(ours)
    os.close(ours)
    os.close(theirs)


@pytest.fixture
def fake_program(site):
    """Puts a shell script ahead of the rest of PATH."""
    folder = site.home / "bin"
    folder.mkdir()
    site.environ["PATH"] = f"{folder}:{site.environ['PATH']}"

    def put(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return put


@pytest.fixture
def bubblewrap():
    argv = "bwrap", "--unshare-all", "--ro-bind", "/", "/", "true"
    if not shutil.which("bwrap") or subprocess.run(argv, capture_output=True).returncode:
        missing("bubblewrap", "apt-get install bubblewrap, and allow user namespaces")
