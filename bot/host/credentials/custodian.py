"""Holds the credentials of this host's sandboxed agents, for as long as their processes run."""

import asyncio
import contextlib
import logging
import secrets
import shutil
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from bot.host.credentials import proxy, renewal
from bot.host.credentials.keyring import Keyring
from bot.host.credentials.shared_logins import Ledger, settle_left
from bot.host.system.processes import Process
from bot.host.system.site import Site
from bot.link.messages import Failed

log = logging.getLogger(__name__)

SETTLE_INTERVAL = 0.5


class Custodian:
    def __init__(self, ledgers: Path, listen: Callable[[], str]) -> None:
        """`listen` starts the tool server if need be, and returns its URL."""
        self.listen = listen
        self._ledgers = ledgers
        self._keeping: dict[Process, asyncio.Task[None]] = {}

    async def start(self, keyring: Keyring, start: Callable[[Site], Awaitable[Process]]) -> Process:
        """Start an agent's program at the keyring's site, and serve its routes until it ends."""
        site, ledger, folder = keyring.site, None, self._ledgers / secrets.token_hex(12)
        async with contextlib.AsyncExitStack() as stack:
            stack.enter_context(proxy.serving(keyring.routes))
            if site.sandbox and keyring.logins:
                home = site.sandbox.home or folder / "home"  # An aside may refresh a token too.
                site = replace(site, sandbox=replace(site.sandbox, home=home))
                stack.push_async_callback(asyncio.to_thread, _close_ledger, folder)
                try:
                    ledger = await asyncio.to_thread(Ledger, folder, home, keyring.logins)
                except (OSError, ValueError) as error:
                    raise Failed("sandbox_failed", "login", str(error)) from error
            process = await start(site)
            keeping = self._keep(process, ledger, stack.pop_all())
            self._keeping[process] = asyncio.create_task(keeping)
        return process

    async def catch_up(self) -> None:
        """Wait until what ended processes have refreshed is in their users' files."""
        if ending := [task for process, task in self._keeping.items() if not process.is_running]:
            await asyncio.wait(ending)

    async def recover(self) -> None:
        """Bring out the tokens that were refreshed before the last host ended."""
        for folder in self._ledgers.glob("*"):
            await asyncio.to_thread(_close_ledger, folder)

    async def close(self) -> None:
        await self.catch_up()
        await renewal.finish()

    async def _keep(
        self, process: Process, ledger: Ledger | None, stack: contextlib.AsyncExitStack
    ) -> None:
        ended = asyncio.ensure_future(process.wait())
        try:
            while ledger and not (await asyncio.wait([ended], timeout=SETTLE_INTERVAL))[0]:
                with contextlib.suppress(OSError):  # It is tried again, and logged at the end.
                    await asyncio.to_thread(ledger.settle)
            await ended
            await stack.aclose()
        finally:
            del self._keeping[process]


def _close_ledger(folder: Path) -> None:
    try:
        settle_left(folder)
    except OSError as error:
        log.warning("A refreshed login stays in its sandbox until the next start: %s", error)
    else:
        shutil.rmtree(folder, ignore_errors=True)
