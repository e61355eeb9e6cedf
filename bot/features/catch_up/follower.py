"""Reads the messages that a connection missed, and then records that it is up to date.

A chat's live events wait until that chat is read, and have it read first. Nothing is remembered
of a catch-up until it is complete, so one that is cut short is simply done again.
"""

import asyncio
import logging
import time
from collections import defaultdict
from functools import partial

from bot.base.codec import decode
from bot.core.backlog_gap import Gap, thread_of
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.core.wakeups import INBOX
from bot.features.catch_up.history_reader import HistoryReader, report_missed
from bot.features.catch_up.inbox_merge import merge
from connectors.backlog import Missed
from connectors.model import Address, Message
from storage import backlog, marks

log = logging.getLogger(__name__)

MAX_HOLD = 10.0
"""Seconds that a live event waits for its chat's history. After that, late beats silent."""
OVERLAP = 300.0
"""Seconds that are read again, for a socket that died unnoticed or a clock that is off."""
NOTE_EVERY = 60.0

_Found = dict[Address, list[Message]]
"""The missed messages of the threads that have been read."""


class Follower:
    def __init__(self, gateway: Gateway, bot: Connection) -> None:
        self._gateway = gateway
        self._bot = bot
        self._reader = HistoryReader(gateway, bot)

    async def follow(self, gap: Gap) -> None:
        """Runs from when the bot is connected until that connection ends."""
        heard_until, since = time.time(), await self._gateway.transact(self._since)
        is_complete = True
        if since is not None:
            try:
                is_complete = await _CatchUp(
                    self._gateway, self._bot, self._reader, gap, since
                ).run()
            except Exception:
                log.exception("Catching up broke for the bot %s", self._bot.name)
                is_complete = False
        await self._gateway.transact(partial(self._close, gap))
        while is_complete:
            # It lags a round behind: after a sleep, this may run before the socket is given up.
            await self._gateway.transact(partial(self._note, heard_until))
            heard_until = time.time()
            await asyncio.sleep(NOTE_EVERY)

    def _since(self, tx: Transaction) -> float | None:
        name, max_age = self._bot.name, tx.config.catch_up.max_age
        began, heard = (marks.get(tx.db, mark + name) for mark in (marks.BEGAN, marks.HEARD))
        if began is None or began > tx.now:
            marks.put(tx.db, marks.BEGAN + name, tx.now)
        if began is None or not max_age:
            return None
        forgotten = marks.get(tx.db, marks.FORGOTTEN) or 0
        since = max(min(heard or began, tx.now) - OVERLAP, min(began, tx.now), forgotten)
        if since + OVERLAP < tx.now - max_age:
            report_missed(tx, name)
        return max(since, tx.now - max_age)

    def _close(self, gap: Gap, tx: Transaction) -> None:
        gap.is_closed = True
        backlog.release(tx.db, self._bot.name)
        tx.wake(INBOX)

    def _note(self, heard_until: float, tx: Transaction) -> None:
        marks.put(tx.db, marks.HEARD + self._bot.name, heard_until)


class _CatchUp:
    def __init__(
        self, gateway: Gateway, bot: Connection, reader: HistoryReader, gap: Gap, since: float
    ) -> None:
        self._gateway = gateway
        self._name = bot.name
        self._reader = reader
        self._gap = gap
        self._since = since
        self._tasks = asyncio.TaskGroup()
        self._chats: dict[str, asyncio.Task[None]] = {}
        self._threads = defaultdict[str, dict[Address, asyncio.Task[Missed | None]]](dict)
        """The reads of threads, by chat. A chat's top level counts as a thread too."""
        self._hurried: set[str] = set()

    async def run(self) -> bool:
        """Catch up, and return whether all was read that the platform will ever let us read."""
        await self._reader.begin()
        async with self._tasks:
            urgent = self._tasks.create_task(self._serve_waiting())
            for chat in await self._reader.chats():
                await asyncio.wait([self._read_chat(chat)], timeout=MAX_HOLD)
            while unfinished := [task for task in self._chats.values() if not task.done()]:
                await asyncio.wait(unfinished)
            urgent.cancel()
        return not self._reader.has_failed

    async def _serve_waiting(self) -> None:
        while True:
            self._gap.has_news.clear()
            for thread in await self._gateway.transact(self._waiting):
                if not self._read_chat(thread.chat).done():
                    self._reader.urgent.add(thread)
                    self._read_thread(thread)
                    if thread.chat not in self._hurried:
                        self._hurried.add(thread.chat)
                        self._tasks.create_task(self._hurry(thread.chat))
            await self._gap.has_news.wait()

    async def _hurry(self, chat: str) -> None:
        """Wait for the whole chat at first, and then only for the threads where events wait."""
        reading, deadline = self._read_chat(chat), time.monotonic() + MAX_HOLD
        await asyncio.wait([reading], timeout=MAX_HOLD / 2)
        while not reading.done():
            is_overdue = time.monotonic() >= deadline
            release = partial(self._release_part, chat, self._found(chat), is_overdue)
            if await self._gateway.transact(release):
                break
            await asyncio.wait([reading], timeout=MAX_HOLD / 20)
        self._hurried.remove(chat)
        self._gap.has_news.set()

    def _read_chat(self, chat: str) -> asyncio.Task[None]:
        async def read() -> None:
            if top := await self._read_thread(Address(chat=chat)):
                for thread in self._reader.threads(chat, top):
                    await self._read_thread(thread)
            await asyncio.wait(self._threads[chat].values())
            # Stored first, so that they keep their place if the release fails.
            await self._gateway.transact(partial(self._merge, chat, self._found(chat)))
            await self._gateway.transact(partial(self._release, chat))
            del self._threads[chat]

        if chat not in self._chats:
            self._chats[chat] = self._tasks.create_task(read())
        return self._chats[chat]

    def _read_thread(self, where: Address) -> asyncio.Task[Missed | None]:
        if where not in (begun := self._threads[where.chat]):
            begun[where] = self._tasks.create_task(self._reader.missed(where, since=self._since))
        return begun[where]

    def _found(self, chat: str) -> _Found:
        done = {where: task.result() for where, task in self._threads[chat].items() if task.done()}
        return {where: missed.messages if missed else [] for where, missed in done.items()}

    def _waiting(self, tx: Transaction, chat: str | None = None) -> set[Address]:
        """The threads whose history a held event must follow: its own, and its chat's top level."""
        rows = backlog.held(tx.db, self._name, chat)
        messages = (decode(row.body, Message) for row in rows if row.kind == "Message")
        return {*(Address(chat=row.chat) for row in rows), *map(thread_of, messages)}

    def _merge(self, chat: str, found: _Found, tx: Transaction) -> None:
        if missed := [message for messages in found.values() for message in messages]:
            merge(tx, self._name, chat, missed)

    def _release_part(self, chat: str, found: _Found, is_overdue: bool, tx: Transaction) -> bool:
        waiting = self._waiting(tx, chat)
        if not (is_overdue or waiting <= found.keys()):
            return False
        self._merge(chat, found, tx)
        self._gap.released_threads.update(waiting, found)
        backlog.release(tx.db, self._name, chat)
        tx.wake(INBOX)
        return True

    def _release(self, chat: str, tx: Transaction) -> None:
        self._gap.released.add(chat)
        backlog.release(tx.db, self._name, chat)
        tx.wake(INBOX)
