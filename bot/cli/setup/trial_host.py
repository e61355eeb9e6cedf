"""A host for one trial, with a state directory of its own, so that a running bot is left alone."""

import os
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from bot.base import state
from bot.config.model import Config
from bot.link import messages as link
from bot.link.host_launcher import attach, launch, wait_for_exit
from bot.link.paths import HostPaths
from bot.link.wire import Wire


class TrialHost:
    def __init__(self, wire: Wire[link.ToGateway, link.ToHost], paths: HostPaths) -> None:
        self._wire, self._paths, self._records = wire, paths, aiter(wire)
        self.boot = ""
        self.refused: list[str] = []
        """The hosts that the sandbox was not allowed to reach."""

    async def greet(self) -> None:
        hello = await self._next()
        assert isinstance(hello, link.Hello)
        self.boot = hello.boot

    async def run(self, start: link.Start) -> link.Result:
        """Run a turn, and deny whatever it asks for."""
        self._wire.send(start)
        while True:
            match await self._next():
                case link.Event(body=link.Asked(approval=approval)):
                    self._wire.send(link.Decide(start.turn, approval, allow=False))
                case link.Event(body=link.HostRefused(destination=destination)):
                    self.refused.append(destination)
                case link.Event(body=link.Finished(result=result)):
                    return result

    async def ask(self, aside: link.Aside) -> link.Result:
        self._wire.send(link.Request(id="trial", call=aside))
        while not isinstance(response := await self._next(), link.Response):
            pass
        if response.failure:
            return link.Result(failure=response.failure)
        return msgspec.convert(response.value, link.Result)

    async def _next(self) -> link.ToGateway:
        if (record := await anext(self._records, None)) is None:
            raise OSError(f"The host has ended.\n{self._paths.log.read_text(errors='replace')}")
        return record


@asynccontextmanager
async def trial_host(config: Config) -> AsyncIterator[TrialHost]:
    """Start a host. Afterwards end it and its agent, and delete all that they wrote."""
    with tempfile.TemporaryDirectory(prefix="crewline-trial-") as folder:
        paths = HostPaths(Path(folder))
        # It must distrust the same repositories as the bot's own host.
        if (exposed := config.state_dir / "exposed").is_dir():
            shutil.copytree(exposed, paths.state_dir / exposed.name)
        try:
            launch(paths, config.environ)
            wire = await attach(paths)
            try:
                host = TrialHost(wire, paths)
                await host.greet()
                yield host
            finally:
                wire.close()
        finally:
            await _end(paths)


async def _end(paths: HostPaths) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process := state.holder(paths.lock):
            with suppress(ProcessLookupError):
                os.kill(process, number)
            await wait_for_exit(paths)
    paths.socket.unlink(missing_ok=True)
