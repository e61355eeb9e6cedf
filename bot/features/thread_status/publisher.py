"""Keeps each thread's status on the platform equal to what is stored."""

import asyncio
import logging
import time
from functools import partial

from tenacity import AsyncRetrying

from bot.base import retries
from bot.base.deadlines import wait_up_to
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.supervision import supervise
from bot.features.thread_status import states
from bot.sessions.hooks import TURNS
from connectors.errors import ConnectorError, Gone, TryAgain, UnknownCode
from connectors.model import Address
from connectors.thread_status import ThreadState, ThreadStatus
from storage.errors import StorageError

log = logging.getLogger(__name__)

PAUSE = 0.3
"""Seconds for which changes gather. It also keeps the work out of a quick answer's way."""
RETRY_AFTER = 5.0
RENEW_EVERY = 1800.0
"""Slack forgets after an hour that an agent is working."""
MAX_THREADS = 10_000
_BUSY = "busy_threads"
"""The collection of the threads that may show work, so that a later run can clear them."""


async def keep_up(gateway: Gateway) -> None:
    async with asyncio.TaskGroup() as tasks:
        for bot in gateway.bots.values():
            if isinstance(bot.connector, ThreadStatus):
                publisher = _Publisher(gateway, bot, bot.connector)
                tasks.create_task(supervise(gateway, "Showing threads' status", publisher.run))


class _Publisher:
    def __init__(self, gateway: Gateway, bot: Connection, connector: ThreadStatus) -> None:
        self._gateway = gateway
        self._bot = bot
        self._connector = connector
        self._shown: dict[Address, ThreadState | None] = {}
        """The threads that are stored as busy. None if it is not known what one shows."""
        self._renewed_at = time.monotonic()
        self._has_worked = False

    async def run(self) -> None:
        """Returns only if the platform refuses the first call, since the app is not entitled."""
        name = self._bot.name
        busy: list[list[str]] = await _until_stored()(
            self._bot.store.page, _BUSY, limit=MAX_THREADS
        )
        for chat, root in busy:
            self._shown[Address(chat=chat, thread=root)] = None
        try:
            await self._follow()
        except ConnectorError as error:
            log.info("%s shows no status on threads until its next start. %s", name, error)
        await self._gateway.transact(lambda tx: tx.services.state(states.Changed).pop(name, None))
        for thread in [*self._shown]:
            await self._forget(thread)

    async def _follow(self) -> None:
        with self._gateway.wakeups.listen(TURNS) as woken:
            while True:
                woken.clear()
                await self._update()
                await wait_up_to(
                    RETRY_AFTER if None in self._shown.values() else RENEW_EVERY, woken
                )
                await asyncio.sleep(PAUSE)

    async def _update(self) -> None:
        if time.monotonic() >= self._renewed_at + RENEW_EVERY:
            self._shown, self._renewed_at = dict.fromkeys(self._shown), time.monotonic()
        survey = partial(states.wanted, self._bot.name, [*self._shown])
        wanted, changed = await self._gateway.transact(survey)
        await self._gateway.fence()
        for thread, state in wanted.items():
            if thread in changed or self._shown.get(thread) != state:
                await self._show(thread, state)

    async def _show(self, thread: Address, state: ThreadState) -> None:
        if thread not in self._shown:
            await _until_stored()(
                self._bot.store.put, _BUSY, _key(thread), (thread.chat, thread.thread)
            )
        self._shown[thread] = None
        try:
            await retries.briefly(UnknownCode)(self._connector.show_state, thread, state)
            self._has_worked = True
        except ConnectorError as error:
            if isinstance(error, TryAgain) and not isinstance(error, UnknownCode):
                await asyncio.sleep(error.after or 0)
                return
            if not (self._has_worked or isinstance(error, Gone)):
                raise
            log.info("The status of a thread in %s was not set: %s", thread.chat, error)
        self._shown[thread] = state
        if state.state in ("idle", "closed"):
            await self._forget(thread)

    async def _forget(self, thread: Address) -> None:
        del self._shown[thread]
        await _until_stored()(self._bot.store.delete, _BUSY, _key(thread))


def _until_stored() -> AsyncRetrying:
    return retries.for_ever(StorageError, "Storing the busy threads")


def _key(thread: Address) -> str:
    return f"{thread.chat} {thread.thread}"
