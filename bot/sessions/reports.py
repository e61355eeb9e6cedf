"""Applies a host's reports to its turns. Reports from stale hosts are ignored here."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from weakref import WeakValueDictionary

from msgspec.structs import replace

from bot.base.masking import Mask
from bot.base.translations import Translator
from bot.core import posts
from bot.core.crash_guard import CrashGuard
from bot.core.crashes import note_crash
from bot.core.delivery.pending_message import Preview
from bot.core.gateway import Gateway
from bot.core.job_failures import alert_owners
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.skills import PutSkill, SkillsWanted
from bot.sessions import (
    approvals,
    arrivals,
    background,
    card,
    event_batches,
    fallback,
    follow_ups,
    hooks,
    host_commands,
    long_answers,
    parking,
    queue,
    relocation,
    skills,
    steps,
    tool_calls,
)
from connectors.base import Limits
from storage import sessions, slots, turns, waits
from storage.tables import Session, Turn
from storage.tables.askers import Origin

log = logging.getLogger(__name__)


@dataclass(slots=True, weakref_slot=True)
class _Live:
    """What it takes to show a running turn's progress without asking the database again."""

    bot: str
    agent: str
    started_at: float
    i18n: Translator
    limits: Limits
    mask: Mask
    result: link.Result = field(default_factory=link.Result)

    def masked(self) -> link.Result:
        return replace(self.mask.record(self.result), text=self.mask.excerpt(self.result.text))

    def preview(self) -> Preview:
        seconds = time.time() - self.started_at
        return card.preview(self.masked(), self.agent, seconds, self.i18n, self.limits)


class LiveTurns(WeakValueDictionary[str, _Live]):
    """The latest progress of each running turn, for as long as its host's `Reports` follows it."""


class Reports:
    def __init__(self, gateway: Gateway, host: str) -> None:
        self._gateway = gateway
        self._host = host
        self._live: dict[str, _Live] = {}

    async def on_events(self, events: Sequence[link.Event]) -> None:
        for batch in event_batches.batches(events):
            await self._commit(batch)

    async def _commit(self, events: Sequence[link.Event]) -> None:
        try:
            ready = [await event_batches.prepared(self._gateway, event) for event in events]
            while ready:
                ready = await self._gateway.transact(partial(_apply_batch, self._host, ready))
        except Exception:
            await self._single_out(events)
        for event in events:
            if isinstance(event.body, link.Finished):
                self._live.pop(event.turn, None)

    async def _single_out(self, events: Sequence[link.Event]) -> None:
        """Find and give up a bad event, which the host would resend for ever, blocking the rest."""
        if len(events) > 1:
            for event in events:
                await self._commit([event])
        else:
            log.exception("An event cannot be applied", extra={"turn": events[0].turn})
            failure = link.Failure(kind="internal")
            await self._gateway.transact(lambda tx: _give_up(tx, self._host, events[0], failure))

    async def on_hello(self, hello: link.Hello) -> None:
        def greet(tx: Transaction) -> None:
            for listener in tx.registry.listeners(hooks.HOST_CONNECTED):
                listener(tx, self._host)

        await self._gateway.transact(greet)

    async def on_ready(self, hello: link.Hello) -> None:
        last_seen, self._live = self._live, {}
        await self._gateway.transact(lambda tx: _reconcile(tx, self._host, hello, last_seen))

    async def on_progress(self, progress: link.Progress) -> None:
        live, find = self._live.get(progress.turn), partial(_find, self._host, progress.turn)
        if not (live := live or await self._gateway.transact(find)):
            return
        self._live[progress.turn], live.result = live, progress.result
        self._gateway.state(LiveTurns)[progress.turn] = live
        if sender := self._gateway.senders.get(live.bot):
            sender.preview(card.key_of(progress.turn), live)

    async def on_unavailable(self, reason: str) -> None:
        log_file = HostPaths(self._gateway.config.state_dir).log
        failure = link.Failure(kind="host_unavailable", subject=str(log_file), output=reason)

        def fail_all(tx: Transaction) -> None:
            while ready := [entry for entry in slots.ready(tx.db) if entry.host == self._host]:
                queue.fail(tx, turns.numbered(tx.db, ready[0].seq), failure)
            # Running turns stay as they are: only a host can say what became of them.
            wake_host(tx)

        await self._gateway.transact(fail_all)

    async def is_working(self, hello: link.Hello) -> bool:
        def look(tx: Transaction) -> bool:
            # A host of another version takes no turns, which must not wait for days on a job.
            has_jobs = hello.version == link.VERSION and waits.jobs_on(tx.db, self._host)
            return bool(has_jobs or turns.count_active(tx.db, self._host))

        return await self._gateway.transact(look)


def wake_host(tx: Transaction) -> None:
    """Start the local host if a turn was left unfinished, or left a command running."""
    has_commands = turns.with_background(tx.db) or waits.jobs_on(tx.db, link.LOCAL)
    if has_commands or turns.count_active(tx.db, link.LOCAL):
        tx.then(tx.hosts.local.need)
    queue.reconsider(tx)


def _turn_on(tx: Transaction, host: str, turn_id: str) -> Turn | None:
    """Get a turn only if its session is on this host, since no other host has a say in it."""
    turn = turns.get(tx.db, turn_id)
    return turn if turn and sessions.of(tx.db, turn).host == host else None


def _apply_batch(host: str, events: list[link.Event], tx: Transaction) -> list[link.Event]:
    """Apply events, and return those that there was no time for."""
    guard = tx.services.state(CrashGuard)
    for event in (rest := iter(events)):
        suspect = guard.suspect(f"report {event.boot} {event.seq}".encode())
        with suspect.in_transaction():
            if suspect.is_convicted:
                alert_owners(tx, "an agent's report", "it crashed or froze the gateway, repeatedly")
                _give_up(tx, host, event, link.Failure(kind="set_aside"))
            else:
                _apply(tx, host, event)
        if tx.is_long:
            break
    return list(rest)


def _apply(tx: Transaction, host: str, event: link.Event) -> None:
    turn = _turn_on(tx, host, event.turn)
    if not turn or turn.boot != event.boot:
        return
    session = sessions.of(tx.db, turn)
    match body := event.body:
        case link.Woke():
            _listen(tx, session, turn)
        case link.Background():
            background.apply(tx, turn, body, once=f"background-{event.boot}-{event.seq}")
        case link.JobStarted() | link.JobEnded():
            for follow in tx.registry.listeners(hooks.JOB_REPORTED):
                follow(tx, turn, body)
        case link.HostRefused():
            for listener in tx.registry.listeners(hooks.HOST_REFUSED):
                listener(tx, turn, body)
        case link.Finished() if parking.outlives(turn, body):
            parking.note_agent_ended(tx, turn, body)
        case _ if turn.state in turns.STARTED:
            _apply_to_started(tx, session, turn, body)


def _apply_to_started(tx: Transaction, session: Session, turn: Turn, body: link.EventBody) -> None:
    match body:
        case link.Resumable():
            session.resume, session.is_fork, session.resume_at = body.token, False, None
            if body.is_confined:
                arrivals.complete(session)
        case link.ToolCall():
            tool_calls.begin(tx, turn, body)
        case link.Asked():
            approvals.receive(tx, turn, body)
        case link.Retracted():
            approvals.retract(tx, turn, body.approval)
        case link.Stepped():
            steps.keep(tx, turn, body.steps)
        case SkillsWanted() if turn.state == "running":
            _send_skills(tx, session, turn, body)
        case link.Finished():
            _finish(tx, session, turn, body)


def _send_skills(tx: Transaction, session: Session, turn: Turn, wanted: SkillsWanted) -> None:
    assert turn.boot
    for digest, skill in skills.by_digest(tx, session).items():
        if digest in wanted.digests:
            host_commands.send(tx, turn, PutSkill(turn.id, skill))
    _repeat_commands(tx, turn, turn.boot)


def _listen(tx: Transaction, session: Session, last: Turn) -> None:
    """Queue a turn for an agent that woke up, unless a turn is on its way and will hear it."""
    if session.state == "open" and not turns.is_busy(tx.db, session.id):
        follow_ups.add(tx, last, Origin.AGENT)


def _finish(tx: Transaction, session: Session, turn: Turn, finished: link.Finished) -> None:
    steps.keep(tx, turn, finished.steps)
    if isinstance(finished, long_answers.Abridged):
        turn.answer_file = finished.answer_file
    result = finished.result
    # Another machine's clock may be wrong.
    at = min(max(finished.at, turn.started_at or 0), tx.now)
    if result.arrival and result.arrival.folder:
        relocation.complete(session, result.arrival.folder)
    if result.arrival and finished.outcome == "done":
        arrivals.complete(session)
    queue.settle(tx, turn, finished.outcome, result, at=at)
    _requeue_unheard(tx, session, turn, finished.steered)
    if result.failure and result.failure.kind == "usage_limit":
        fallback.take_over(tx, turn)


def _give_up(tx: Transaction, host: str, event: link.Event, failure: link.Failure) -> None:
    if (turn := _turn_on(tx, host, event.turn)) and turn.boot == event.boot:
        host_commands.send(tx, turn, link.Stop(turn.id))
        queue.fail(tx, turn, failure)


def _requeue_unheard(tx: Transaction, session: Session, turn: Turn, taken: tuple[str, ...]) -> None:
    """Requeue steering messages that the host says were not taken. After a crash we cannot know."""
    unheard = [merged for merged in turns.merged_into(tx.db, turn.id) if merged.id not in taken]
    for merged in unheard:
        turns.move(tx.db, merged, "queued", merged_into=None)
        if turn.stopped_by or session.state != "open":
            queue.stop(tx, merged, turn.stopped_by or "")
    for merged in unheard:
        queue.wait_or_start(tx, merged)


def _reconcile(tx: Transaction, host: str, hello: link.Hello, last_seen: dict[str, _Live]) -> None:
    """Cut short an earlier host run's turns, and repeat any commands that this run missed."""
    background.reconcile(tx, host, hello.boot)
    active = turns.active(tx.db, host)
    parked = {turn.id for turn in turns.parked(tx.db, host)} if hello.turns else set()
    for name in {*hello.turns} - {turn.id for turn in active}:
        tx.then(tx.hosts[host].send, link.Park(name) if name in parked else link.Stop(name))
    for turn in active:
        if turn.boot == hello.boot:
            _repeat_commands(tx, turn, hello.boot)
            continue
        result = last_seen[turn.id].masked() if turn.id in last_seen else link.Result()
        ended = tuple(step for step in result.steps if step.state != "running")
        result = replace(result, steps=ended, retry=None)
        queue.cut_short(tx, turn, result)
        ours = HostPaths(tx.config.state_dir).log
        note_crash(tx, "host_crashed", ours if host == link.LOCAL else f"{host}:host/log")
    for listener in tx.registry.listeners(hooks.HOST_READY):
        listener(tx, host, hello)
    queue.reconsider(tx)


def _repeat_commands(tx: Transaction, turn: Turn, boot: str) -> None:
    send = host_commands.host_of(tx, turn).send
    try:
        tx.then(send, host_commands.start(tx, turn, boot))
    except link.Failed as error:
        tx.then(send, link.Stop(turn=turn.id))
        queue.fail(tx, turn, error.failure)
    host_commands.repeat_answers(tx, turn)
    if turn.stopped_by:
        tx.then(send, link.Stop(turn=turn.id))


def _find(host: str, turn_id: str, tx: Transaction) -> _Live | None:
    turn = _turn_on(tx, host, turn_id)
    if not (turn and turn.started_at and turn.state in turns.ACTIVE):
        return None
    session = sessions.of(tx.db, turn)
    i18n, limits = tx.i18n(card.place_of(session, turn)), posts.limits_of(tx, session.bot)
    since = turn.started_at + turn.parked_for
    return _Live(session.bot, session.agent, since, i18n, limits, tx.config.mask)
