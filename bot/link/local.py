"""The gateway's end of the link to the host on this machine, which it starts when it needs one."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping

from bot.base import retries
from bot.link import messages as link
from bot.link.host_launcher import attach, launch, wait_for_exit
from bot.link.paths import HostPaths
from bot.link.peer import HostListener, Peer

log = logging.getLogger(__name__)


class LocalHost(Peer):
    def __init__(self, paths: HostPaths, environ: Mapping[str, str]) -> None:
        super().__init__(link.LOCAL)
        self._paths = paths
        self._environ = environ
        self._is_needed = asyncio.Event()
        self._is_gone = asyncio.Event()
        self._is_stopping = False

    @property
    def is_away(self) -> bool:
        return self.is_silent

    def need(self) -> None:
        self._is_needed.set()

    async def stop(self) -> None:
        """Have the host end its turns, report them and exit."""
        self._is_stopping = True
        self.boot = None
        self.send(link.Shutdown())
        await self._is_gone.wait()

    async def run(self, listener: HostListener) -> None:
        if self._paths.has_leftovers():
            self.need()
        with contextlib.suppress(OSError):
            await self._serve(listener)
        while not self._is_stopping:
            self._is_gone.set()
            await self._is_needed.wait()
            self._is_gone.clear()
            try:
                await retries.briefly(OSError)(self._start_and_serve, listener)
            except OSError as error:
                log.error("The host does not start: %s. See %s", error, self._paths.log)
                self._is_needed.clear()
                await listener.on_unavailable(str(error))
        self._is_gone.set()

    async def _start_and_serve(self, listener: HostListener) -> None:
        if not self._is_stopping:
            await asyncio.to_thread(launch, self._paths, self._environ)
            await self._serve(listener)

    async def _serve(self, listener: HostListener) -> None:
        """Serve a host until it has exited, which is a moment after it closes its socket."""
        try:
            wire = await attach(self._paths)
        except OSError:
            await wait_for_exit(self._paths)
            raise
        with contextlib.closing(wire):
            await self._converse(wire.batches(), wire.send, listener)
        await wait_for_exit(self._paths)

    def _no_answer(self, error: type[link.Failed] = link.Failed) -> link.Failed:
        return error("host_unavailable", str(self._paths.log))

    def _on_hello(self, hello: link.Hello) -> None:
        if hello.version > link.VERSION and not hello.is_outdated:
            raise ConnectionError("Crewline has been upgraded; run `crewline restart`")
        # A host that dies leaves processes and turns that only its successor can settle.
        self.need()

    def _welcomes(self, hello: link.Hello) -> bool:
        if self._is_stopping:
            self.send(link.Shutdown())
        return super()._welcomes(hello) and not self._is_stopping

    def _is_old(self, hello: link.Hello) -> bool:
        return hello.is_outdated or hello.version != link.VERSION
