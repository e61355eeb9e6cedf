"""Sends one bot's outbox.

Each chat or thread has its own lane, so one that fails holds up no other. A lane makes one call at
a time: stored messages first and in order, then live edits, which are paced and may be skipped.
What can wait leaves enough of the platform's rate for every live card's last edit.

The edit that shows a person's decision waits in no lane, and has a part of the rate to itself.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from bot.base import retries
from bot.core.delivery.pending_message import Letter, Source
from bot.core.delivery.rates import Rates, Reserve
from connectors.base import Connector, Sent
from connectors.errors import ConnectorError, TryAgain
from connectors.model import Address
from storage.outbox import Revision

log = logging.getLogger(__name__)

MAX_LIVE_EDITS = 50
"""A second, however many the platform allows, so that drawing them leaves time for all else."""
SPARE = 5
"""Edits left free for requests for approval, beside one for each live card."""
FOR_PRESSES = 2
"""Edits that only decisions may use, beside one for each card that shows a request."""


@dataclass(frozen=True, slots=True)
class Receipt:
    """How sending one revision of a row went."""

    row: Revision
    chat: str
    state: str
    sent: Sent | None
    error: str | None
    at: float
    """When the last attempt began."""


Recorder = Callable[[Receipt], Awaitable[None]]
_Task = Callable[[Recorder], Coroutine[None, None, None]]


@dataclass(slots=True)
class _Lane:
    letters: list[Letter] = field(default_factory=list)
    has_news: asyncio.Event = field(default_factory=asyncio.Event)


class Courier:
    def __init__(self, connector: Connector, *, keeps_rates: bool) -> None:
        self._rates = Rates(connector.limits.rates if keeps_rates else ())
        self._connector = connector
        self._letters: dict[str, Letter] = {}
        self._sources: WeakValueDictionary[str, Source] = WeakValueDictionary()
        """By card. One may have news before its card is stored."""
        self._lanes: dict[Address, _Lane] = {}
        self._new_tasks: asyncio.Queue[_Task] = asyncio.Queue()
        self._awaited: set[Letter] = set()
        """Those that show a request, or a turn that is stopping."""
        self._decided: set[Letter] = set()
        self._next_edit = 0.0
        self._has_sent = asyncio.Event()

    def offer(self, row: Revision, *, may_be_sent: bool = False) -> None:
        """Take a committed row, or a new revision of one."""
        if letter := self._letters.get(row.key):
            letter.revise(row)
        else:
            letter = self._letters[row.key] = Letter(row, may_be_sent=may_be_sent)
            letter.source = self._sources.get(row.key)
            if letter.address not in self._lanes:
                self._lanes[letter.address] = _Lane()
                self._new_tasks.put_nowait(partial(self._serve, letter.address))
            self._lanes[letter.address].letters.append(letter)
            if letter.sent and letter.is_live and (letter.awaits_outcome or letter.is_due):
                self._awaited.add(letter)  # An earlier run sent it, and may have shown anything.
        if letter in self._awaited:
            self.hurry(row.key)
        self._lanes[letter.address].has_news.set()

    def hurry(self, key: str) -> None:
        """Send a card's due edit ahead of all else, since it answers what someone did."""
        letter = self._letters.get(key)
        if letter and letter.is_due and letter.sent and letter not in self._decided:
            self._decided.add(letter)
            self._new_tasks.put_nowait(partial(self._show_decision, letter))

    def sending_since(self, key: str) -> float | None:
        """For a row whose receipt is not stored yet: the time from which it may be showing."""
        return letter.sending_since if (letter := self._letters.get(key)) else None

    def preview(self, key: str, source: Source) -> None:
        """Most are overtaken before their turn comes, so each is made only when it is sent."""
        self._sources[key] = source
        if (letter := self._letters.get(key)) and letter.is_live:
            letter.source, letter.is_preview_new = source, True
            self._lanes[letter.address].has_news.set()

    async def run(self, record: Recorder) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task((await self._new_tasks.get())(record))

    async def drain(self, chat: str | None = None) -> None:
        """Wait until all that is stored, or all of one chat's, has been sent."""
        for key, letter in list(self._letters.items()):
            if chat in (None, letter.address.chat):
                await self.settled(key)

    async def settled(self, key: str) -> None:
        """Wait until a row has been sent, or given up on."""
        while (letter := self._letters.get(key)) and letter.is_due:
            self._has_sent.clear()
            await self._has_sent.wait()

    async def _serve(self, address: Address, record: Recorder) -> None:
        lane = self._lanes[address]
        while lane.letters:
            lane.has_news.clear()
            wait, letter = self._next(lane)
            if letter is None:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(wait):
                        await lane.has_news.wait()
            else:
                async with letter.turn:
                    await (
                        self._deliver(letter, record) if letter.is_due else self._refresh(letter)
                    )
        del self._lanes[address]

    async def _show_decision(self, letter: Letter, record: Recorder) -> None:
        while letter.is_due:
            if (wait := self._rates.wait(letter.call)) > 0:
                await asyncio.sleep(wait)
                continue
            async with letter.turn:
                if letter.is_due and self._rates.wait(letter.call) <= 0:
                    await self._deliver(letter, record)
        self._decided.discard(letter)
        if lane := self._lanes.get(letter.address):
            lane.has_news.set()

    def _next(self, lane: _Lane) -> tuple[float | None, Letter | None]:
        """The letter to send now, or else how long to sleep."""
        decided = self._decided.intersection(lane.letters) if self._decided else ()
        if any(self._rates.wait(each.call) <= 0 or each.turn.locked() for each in decided):
            return None, None  # What follows from a decision is shown after it.
        due = (each for each in lane.letters if each.is_due and each not in decided)
        stored = sorted(due, key=_position)
        waits = [
            (max(each.row.not_before - time.time(), self._wait(each)), each) for each in stored
        ]
        waits += [
            (max(self._book_edit(each) - time.monotonic(), self._wait(each)), each)
            for each in lane.letters
            if each.is_preview_new and each.sent and not each.is_due
        ]
        letter = next((each for wait, each in waits if wait <= 0), None)
        return min((wait for wait, _ in waits), default=None), letter

    @property
    def _spare(self) -> int:
        return len(self._letters) + SPARE

    def _wait(self, letter: Letter) -> float:
        reserve = Reserve(len(self._decided), len(self._awaited) + FOR_PRESSES)
        spare = 0 if letter.is_urgent else self._spare
        return self._rates.wait(letter.call, spare=spare, reserve=reserve)

    def _book_edit(self, letter: Letter) -> float:
        """All live cards share the bot's budget of edits, and take turns in it."""
        if letter.next_edit is None:
            turn = max(time.monotonic(), self._next_edit)
            spacing = max(self._rates.spacing("edit", spare=self._spare), 1 / MAX_LIVE_EDITS)
            self._next_edit = turn + spacing
            letter.next_edit = max(turn, letter.edited_at + self._connector.limits.edit_interval)
        return letter.next_edit

    async def _call(self, letter: Letter, send: Callable[[Connector], Awaitable[None]]) -> None:
        call = letter.call
        self._rates.spend(call)
        letter.sending_since = time.time()
        try:
            await send(self._connector)
        except (TryAgain, TimeoutError) as error:
            letter.sending_since = None
            self._rates.pause(call.kind, getattr(error, "after", None) or 1)
            raise

    async def _deliver(self, letter: Letter, record: Recorder) -> None:
        error = None
        try:
            async for attempt in retries.for_ever(TryAgain, f"Sending to {letter.address.chat}"):
                with attempt:
                    row, state = letter.row, "live" if letter.is_live else "sent"
                    if letter.awaits_outcome:
                        self._awaited.add(letter)
                    await self._call(letter, letter.send)
        except Exception as failure:
            is_known = isinstance(failure, ConnectorError)
            log.error("Gave up on %s: %s", row.key, failure, exc_info=not is_known)
            state, error = "failed", str(failure)
        at = letter.sending_since or time.time()
        await record(Receipt(row, letter.address.chat, state, letter.sent, error, at))
        letter.is_due = letter.row.revision != row.revision
        letter.edited_at, letter.next_edit = time.monotonic(), None
        if letter.is_due and letter in self._awaited:
            self.hurry(row.key)  # It was decided while the last revision was on its way.
        elif not letter.awaits_outcome:
            self._awaited.discard(letter)
        if not (letter.is_due or letter.is_live):
            self._lanes[letter.address].letters.remove(self._letters.pop(row.key))
        self._has_sent.set()

    async def _refresh(self, letter: Letter) -> None:
        try:
            await self._call(letter, letter.send_preview)
        except (TryAgain, TimeoutError):
            letter.is_preview_new = True
        except Exception as error:
            log.warning("A live edit of %s was dropped: %s", letter.row.key, error)
        letter.edited_at, letter.next_edit = time.monotonic(), None


def _position(letter: Letter) -> tuple[int, int]:
    return letter.row.follows or letter.row.seq, letter.row.seq
