"""Sends one bot's outbox.

Each chat or thread has its own lane, so one that fails holds up no other. A lane sends its stored
messages one at a time and in order. A message that has trouble keeps the lane only until it has a
place in the chat. Live edits are paced and may be skipped, and they leave enough of the platform's
rate for a change of state on every live card.

The edit that shows a person's decision waits in no lane, and has a part of the rate to itself.
"""

import asyncio
import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from bot.base import retries
from bot.core.delivery.paced_connector import PacedConnector
from bot.core.delivery.pending_message import PendingMessage, Source
from bot.core.delivery.rates import ApiCall, Rates, Reserve
from bot.core.delivery.status_lines import StatusLines
from bot.core.delivery.transmission import FileReader, Recorder, Transmission
from connectors.base import Connector, StatusLine
from connectors.errors import ConnectorError, TryAgain, UnknownCode
from connectors.model import Address
from storage.outbox import Revision

log = logging.getLogger(__name__)

MAX_LIVE_EDITS = 50
"""Live edits a second, whatever the platform allows, so that drawing leaves time for the rest."""
SPARE = 8
"""Edits left free for changes of state, beside one for each live card."""
FOR_PRESSES = 2
"""Edits that only decisions may use, beside one for each card that shows a request."""
FOR_FIRST_ATTEMPTS = 16
"""Calls that a message which keeps failing leaves free for the others."""
MAX_GIVING_WAY = 10.0
"""Seconds after its last failure from which it no longer does, or a flood would starve it."""
MAX_HOLD = 5.0
"""Seconds that a lane waits for a slow edit or upload."""
STALE_PREVIEW = 5.0
"""Seconds of waiting for a live edit from which the status line shows the progress."""
STALLED = 120.0
"""Seconds of failing after which the owners are told."""
MAX_LONE_FAILURES = 120
"""The most attempts that may fail while other messages arrive. They take an hour or more."""


@dataclass(slots=True)
class _Lane:
    messages: list[PendingMessage] = field(default_factory=list)
    timer: asyncio.Handle | None = None


@dataclass(frozen=True, slots=True)
class _Running:
    tasks: asyncio.TaskGroup
    record: Recorder
    status_lines: StatusLines | None


class OutboxSender:
    def __init__(self, connector: Connector, rates: Rates, read_file: FileReader) -> None:
        self._rates = rates
        self._read_file = read_file
        self._connector = connector
        self._running: _Running | None = None
        self._messages: dict[str, PendingMessage] = {}
        self._sources: WeakValueDictionary[str, Source] = WeakValueDictionary()
        """The source of each card's preview. One may have news before its card is stored."""
        self._lanes: dict[Address, _Lane] = {}
        self._awaited: set[PendingMessage] = set()
        """The cards that show a request, or a turn that is stopping."""
        self._decided: set[PendingMessage] = set()
        self._next_edit = 0.0
        self._arrivals = 0
        self._has_sent = asyncio.Event()

    def offer(self, row: Revision, *, may_be_sent: bool = True) -> None:
        """Queue a committed outbox row, or a new revision of one, for sending.

        Unless the row is new, an earlier run may have posted it and died before it could say so.
        """
        if message := self._messages.get(row.key):
            message.revise(row)
        else:
            message = self._messages[row.key] = PendingMessage(row, may_be_sent=may_be_sent)
            message.source = self._sources.get(row.key)
            lane = self._lanes.setdefault(message.address, _Lane())
            message.may_land_late = may_be_sent and all(other.sent for other in lane.messages)
            lane.messages.append(message)
            if message.sent and message.is_live and (message.awaits_outcome or message.is_due):
                self._awaited.add(message)  # An earlier run sent it, and may have shown anything.
        if message in self._awaited:
            self.hurry(row.key)
        self._wake(message.address)

    def hurry(self, key: str) -> None:
        """Send a card's due edit ahead of all else, since it answers what someone did."""
        if (message := self._messages.get(key)) and message.is_due and message.sent:
            self._decided.add(message)
            self._wake(message.address)

    def sending_since(self, key: str) -> float | None:
        """When a row began to be sent, and so may be showing, if its receipt is not stored yet."""
        return message.sending_since if (message := self._messages.get(key)) else None

    def preview(self, key: str, source: Source) -> None:
        """Note a new preview. It is built only when sent, since most are outdated before that."""
        self._sources[key] = source
        if (message := self._messages.get(key)) and message.is_live:
            message.source = source
            if not message.is_preview_new:
                message.is_preview_new = True
                self._wake(message.address)

    async def run(self, record: Recorder) -> None:
        async with asyncio.TaskGroup() as tasks:
            lines = None
            if isinstance(self._connector, StatusLine):
                lines = StatusLines(self._connector, self._rates, tasks.create_task)
            self._running = _Running(tasks, record, lines)
            try:
                for address in self._lanes:
                    self._wake(address)
                await asyncio.Event().wait()
            finally:
                self._running = None

    async def drain(self, chat: str | None = None) -> None:
        """Wait until all that is stored, or all of one chat's, has been sent."""
        for key, message in list(self._messages.items()):
            if chat in (None, message.address.chat):
                await self.settled(key)

    async def settled(self, key: str) -> None:
        """Wait until a row has been sent, or given up on."""
        while (message := self._messages.get(key)) and message.is_due:
            self._has_sent.clear()
            await self._has_sent.wait()

    def _wake(self, address: Address, seconds: float = 0) -> None:
        lane, loop = self._lanes[address], asyncio.get_running_loop()
        if lane.timer:
            lane.timer.cancel()
        later = partial(loop.call_later, seconds) if seconds else loop.call_soon
        lane.timer = later(self._advance, address)

    def _advance(self, address: Address) -> None:
        """Start what a lane can send now, and wake it again when the rest can go."""
        if not (running := self._running):
            return
        lane, waits, late = self._lanes[address], [], None
        for message, wait in self._candidates(lane):
            if wait <= 0:
                self._start(message, running)
                continue
            waits.append(wait)
            is_late = message.is_urgent or (not message.is_due and wait > STALE_PREVIEW)
            if is_late and message.content.card and message.content.card.status:
                late = late or message
        if running.status_lines and address.thread:
            running.status_lines.follow(address, late)
        if waits:
            self._wake(address, min(waits))
        elif not lane.messages:
            del self._lanes[address]

    def _candidates(self, lane: _Lane) -> Iterator[tuple[PendingMessage, float]]:
        """The messages that wait only for time, each with its seconds, the most important first."""
        idle = sorted((m for m in lane.messages if not m.is_in_flight), key=_position)
        for message in filter(self._decided.__contains__, idle):
            yield message, self._wait(message, message.call)
        unposted: set[str] = set()
        for message in idle:
            if not message.is_due or message in self._decided:
                continue
            if any(other.hold for other in lane.messages):
                break
            if (held_back := message.row.not_before - time.time()) > 0:
                yield message, held_back
            elif message.sent or _may_pass(message.content.asker, unposted):
                yield message, self._wait(message, message.call)
            if held_back <= 0 and not message.sent:
                unposted.add(message.content.asker)
        for message in idle:
            if message.is_preview_new and message.sent and not message.is_due:
                booked = self._book_edit(message) - time.monotonic()
                yield message, max(booked, self._wait(message, message.call))

    @property
    def _spare(self) -> int:
        return len(self._messages) + SPARE

    def _wait(self, message: PendingMessage, call: ApiCall) -> float:
        if message in self._decided:
            return self._rates.wait(ApiCall(call.kind, call.chat, call.message))
        reserve = Reserve(len(self._decided), len(self._awaited) + FOR_PRESSES)
        spare = self._spare
        if message.is_urgent:
            gives_way = time.monotonic() < message.failed_at + MAX_GIVING_WAY
            spare = FOR_FIRST_ATTEMPTS if message.failures > 1 and gives_way else 0
        return self._rates.wait(call, spare=spare, reserve=reserve)

    def _book_edit(self, message: PendingMessage) -> float:
        """Book a time for a live edit. All live cards take turns in the bot's budget of edits."""
        if message.next_edit is None:
            turn = max(time.monotonic(), self._next_edit)
            spacing = max(self._rates.spacing("edit", spare=self._spare), 1 / MAX_LIVE_EDITS)
            self._next_edit = turn + spacing
            message.next_edit = max(turn, message.edited_at + self._connector.limits.edit_interval)
        return message.next_edit

    def _start(self, message: PendingMessage, running: _Running) -> None:
        def wait_for(call: ApiCall) -> float:
            if (seconds := self._wait(message, call)) > 0:
                self._step_aside(message)
            return min(seconds, 1)  # A new revision may make it urgent.

        self._rates.spend(message.call)
        platform = PacedConnector(self._connector, self._rates, message.call, wait_for)
        message.is_in_flight = True
        message.hold = asyncio.get_running_loop().call_later(MAX_HOLD, self._step_aside, message)
        if message.is_due:
            running.tasks.create_task(self._deliver(message, platform, running.record))
        else:
            running.tasks.create_task(self._refresh(message, platform))

    def _step_aside(self, message: PendingMessage) -> None:
        """Let a lane go on without a delayed message, unless it is a card yet to be posted."""
        if message.sent or message.content.file:
            message.release_lane()
            self._wake(message.address)

    async def _deliver(
        self, message: PendingMessage, platform: PacedConnector, record: Recorder
    ) -> None:
        sending = Transmission(message, platform, self._read_file, record)
        arrivals, lone_failures = self._arrivals, 0

        async def attempt() -> None:
            nonlocal arrivals, lone_failures
            if message.awaits_outcome:
                self._awaited.add(message)
            sent = message.sent
            try:
                await sending.attempt()
            except TryAgain as error:
                self._step_aside(message)
                lone_failures += arrivals != (arrivals := self._arrivals)
                if lone_failures >= MAX_LONE_FAILURES:
                    raise ConnectorError(str(error)) from error
                if sending.seconds >= STALLED:
                    await record(sending.receipt("pending", str(error)))
                elif message.sent != sent:
                    await record(sending.receipt("pending"))
                raise

        try:
            await retries.for_ever(TryAgain, f"Sending to {message.address.chat}")(attempt)
        except Exception as failure:
            is_known = isinstance(failure, ConnectorError)
            log.error("Gave up on %s: %s", message.row.key, failure, exc_info=not is_known)
            await record(sending.receipt("failed", str(failure)))
        else:
            self._arrivals += 1
            await record(sending.receipt("live" if sending.is_live else "sent"))
        message.shown, message.is_due = sending.card, message.row.revision != sending.row.revision
        self._settle(message)

    def _settle(self, message: PendingMessage) -> None:
        if not message.is_due:
            self._decided.discard(message)
        if message.is_due and message in self._awaited:
            self.hurry(message.row.key)  # It was decided while the last revision was on its way.
        elif not message.awaits_outcome:
            self._awaited.discard(message)
        if not (message.is_due or message.is_live):
            self._lanes[message.address].messages.remove(self._messages.pop(message.row.key))
        self._has_sent.set()
        self._land(message)

    async def _refresh(self, message: PendingMessage, platform: PacedConnector) -> None:
        assert message.sent
        try:
            if not message.is_due:  # A stored revision is sent only with a receipt.
                await platform.edit(message.sent, message.draw())
        except TryAgain as error:
            message.is_preview_new |= not isinstance(error, UnknownCode)
        except Exception as error:
            log.warning("A live edit of %s was dropped: %s", message.row.key, error)
        self._land(message)

    def _land(self, message: PendingMessage) -> None:
        message.is_in_flight, message.failures = False, 0
        message.release_lane()
        message.edited_at, message.next_edit = time.monotonic(), None
        self._wake(message.address)


def _position(message: PendingMessage) -> tuple[int, int]:
    return message.row.follows or message.row.seq, message.row.seq


def _may_pass(asker: str, unposted: set[str]) -> bool:
    """Whether a post may overtake those that wait for the rate: only if all are other people's."""
    return not unposted or (bool(asker) and not unposted & {asker, ""})
