"""A real gateway with its own folder, home and environment, on the test's loop or as a process."""

import asyncio
import contextlib
import json
import signal
import sqlite3
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psutil

from bot.base import state
from bot.base.codec import decode
from bot.gateway.app import run_gateway
from bot.gateway.configuration import load
from bot.gateway.shutdown import Scope, Shutdown
from bot.link.paths import HostPaths
from bot.testing.platform import PATIENCE
from connectors.model import Address

T = TypeVar("T")

_UNPOSTED = "address, not_before FROM outbox WHERE state = 'pending' AND sent IS NULL"


async def eventually(condition: Callable[[], T | None]) -> T:
    """Wait for something that announces itself to nobody, such as a file or a process's end."""
    async with asyncio.timeout(PATIENCE):
        while not (value := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return value


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Gateway:
    def __init__(self, folder: Path) -> None:
        self.config = folder / "bot.yaml"
        self.state_dir = folder / "state"
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.environ = {"PATH": "/usr/bin:/bin", "HOME": str(self.home), "LANG": "C.UTF-8"}
        self.lines: list[str] = []
        """What the present run has printed."""
        self.process: asyncio.subprocess.Process | None = None
        self._task: asyncio.Task[None] | None = None
        self._database: str | None = None

    @property
    def _arguments(self) -> tuple[str | Path, ...]:
        return "run", "--config", self.config

    def configure(self, settings: Mapping[str, Any]) -> None:
        self._database = settings.get("database")
        self.config.write_text(json.dumps(settings, indent=2, default=str))

    async def start(self) -> None:
        """On this loop, which is quick, and enough for whatever needs no signal."""
        self.lines = []
        self._shutdown = Shutdown()
        config = load(self.config, self.environ)
        self._task = asyncio.create_task(
            run_gateway(config, self._shutdown, self.lines.append, asyncio.Event())
        )

    async def spawn(self, argv: Sequence[str | Path] = ()) -> None:
        self.lines = []
        self.process = await asyncio.create_subprocess_exec(
            *(argv or (sys.executable, "-m", "bot", *self._arguments)),
            env=self.environ,
            cwd=self.config.parent,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        self._task = asyncio.create_task(self._read(self.process))

    async def printed(self, text: str) -> str:
        """The first line that holds this text, once there is one."""

        def line() -> str | None:
            found = next((line for line in self.lines if text in line), None)
            if not found and self._task and self._task.done():
                self._task.result()
                raise AssertionError("The gateway ended:\n" + "\n".join(self.lines))
            return found

        return await eventually(line)

    @property
    def host_pid(self) -> int | None:
        return state.holder(HostPaths(self.state_dir).lock)

    async def stop(self, scope: Scope = "everything", *, now: bool = True) -> None:
        """Unless `now` is false, running turns get no time to finish."""
        if self.process:
            everything = signal.SIGQUIT if now else signal.SIGINT
            await self.signal(everything if scope == "everything" else signal.SIGTERM)
        elif task := self._task:
            self._task = None
            self._shutdown.order(scope, now=now)
            await task

    async def signal(self, number: signal.Signals) -> None:
        """Send a signal, and wait for the process to end."""
        assert self.process
        assert self._task
        with contextlib.suppress(ProcessLookupError):
            self.process.send_signal(number)
        await self._task
        self.process = self._task = None

    def select(self, query: str) -> list[Any]:
        """Ask its database. `query` is what follows SELECT."""
        with contextlib.closing(self._connect()) as db:
            return list(db.execute(f"SELECT {query}"))

    async def until_posted(self, *chats: str) -> None:
        """Wait until no post that is stored and due is still on its way to these chats."""

        def is_posting() -> bool:
            due = (address for address, start in self.select(_UNPOSTED) if start <= time.time())
            return any(decode(address, Address).chat in chats for address in due)

        await eventually(lambda: not is_posting())

    async def freeze_between_posts(self) -> None:
        """Stop the process at a moment when it has recorded the outcome of every post."""
        assert self.process
        process = psutil.Process(self.process.pid)
        async with asyncio.timeout(PATIENCE):
            while True:
                process.suspend()
                await eventually(lambda: process.status() == psutil.STATUS_STOPPED)
                if not self.select(_UNPOSTED):
                    return
                process.resume()
                await asyncio.sleep(0.02)

    async def aclose(self) -> None:
        try:
            await self.stop()
        finally:
            if pid := self.host_pid:
                with contextlib.suppress(psutil.NoSuchProcess):
                    psutil.Process(pid).terminate()
                await eventually(lambda: not self.host_pid)

    def _connect(self) -> Any:
        if self._database:
            import psycopg

            return psycopg.connect(self._database)
        return sqlite3.connect(f"{state.database(self.state_dir).as_uri()}?mode=ro", uri=True)

    async def _read(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdout
        async for line in process.stdout:
            self.lines.append(line.decode().rstrip())
            sys.stderr.write(line.decode())
        await process.wait()
