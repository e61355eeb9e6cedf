"""What a host reports, applied to the turns that it holds. Stale hosts are fenced off here."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from bot.base.masking import Mask
from bot.base.translations import Words
from bot.core import posts
from bot.core.crashes import note_crash
from bot.core.delivery.pending_message import Preview
from bot.core.transaction import Hub, Work
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.redaction import redact
from bot.sessions import (
    approvals,
    background,
    card,
    fallback,
    host_commands,
    queue,
    steps,
    tool_calls,
)
from connectors.base import Limits
from storage import sessions, slots, turns
from storage.tables import Session, Turn

log = logging.getLogger(__name__)

MAX_TOKENS, MAX_COST = 10**10, 10**6


@dataclass(slots=True, weakref_slot=True)
class _Live:
    """What it takes to show a running turn's progress without asking the database again."""

    bot: str
    agent: str
    started_at: float
    words: Words
    limits: Limits
    mask: Mask
    result: link.Result = field(default_factory=link.Result)

    def masked(self) -> link.Result:
        return replace(self.mask.record(self.result), text=self.mask.excerpt(self.result.text))

    def preview(self) -> Preview:
        seconds = time.time() - self.started_at
        return card.preview(self.masked(), self.agent, seconds, self.words, self.limits)


class Reports:
    def __init__(self, hub: Hub, host: str) -> None:
        self._hub = hub
        self._host = host
        self._live: dict[str, _Live] = {}

    async def on_events(self, events: Sequence[link.Event]) -> None:
        try:
            await self._hub.transact(lambda work: _apply_all(work, self._host, events))
        except Exception:
            await self._single_out(events)
        for event in events:
            if isinstance(event.body, link.Finished):
                self._live.pop(event.turn, None)

    async def _single_out(self, events: Sequence[link.Event]) -> None:
        """The host would offer a bad event for ever, and every other waits behind it."""
        if len(events) > 1:
            for event in events:
                await self.on_events([event])
        else:
            log.exception("An event cannot be applied", extra={"turn": events[0].turn})
            await self._hub.transact(lambda work: _give_up(work, self._host, events[0]))

    async def on_hello(self, hello: link.Hello) -> None:
        pass

    async def on_ready(self, hello: link.Hello) -> None:
        last_seen, self._live = self._live, {}
        await self._hub.transact(lambda work: _reconcile(work, self._host, hello, last_seen))

    async def on_progress(self, progress: link.Progress) -> None:
        live, find = self._live.get(progress.turn), partial(_find, self._host, progress.turn)
        if not (live := live or await self._hub.transact(find)):
            return
        self._live[progress.turn], live.result = live, progress.result
        self._hub.live[progress.turn] = live
        if courier := self._hub.couriers.get(live.bot):
            courier.preview(card.key_of(progress.turn), live)

    async def on_unavailable(self, reason: str) -> None:
        log_file = HostPaths(self._hub.config.state_dir).log
        failure = link.Failure(kind="host_unavailable", subject=str(log_file), output=reason)

        def fail_all(work: Work) -> None:
            while ready := [each for each in slots.ready(work.db) if each.host == self._host]:
                queue.fail(work, turns.numbered(work.db, ready[0].seq), failure)
            # Running turns stay as they are: only a host can say what became of them.
            wake_host(work)

        await self._hub.transact(fail_all)

    async def has_running_turns(self) -> bool:
        return await self._hub.transact(lambda work: turns.count_active(work.db, self._host) > 0)


def wake_host(work: Work) -> None:
    """There is work for a host if any turn was left unfinished, or left a command running."""
    if turns.count_active(work.db, link.LOCAL) or turns.with_background(work.db):
        work.then(work.hub.hosts.local.need)
    queue.advance(work)


def _turn_on(work: Work, host: str, turn_id: str) -> Turn | None:
    """A host has a say only in the turns of the sessions that live on it now."""
    turn = turns.get(work.db, turn_id)
    return turn if turn and sessions.of(work.db, turn).host == host else None


def _apply_all(work: Work, host: str, events: Sequence[link.Event]) -> None:
    for event in events:
        _apply(work, host, redact(work.config.mask, event))
    if any(isinstance(event.body, link.Finished) for event in events):
        queue.advance(work)


def _apply(work: Work, host: str, event: link.Event) -> None:
    turn = _turn_on(work, host, event.turn)
    if not turn or turn.boot != event.boot:
        return
    session = sessions.of(work.db, turn)
    match body := event.body:
        case link.Woke():
            _listen(work, session, turn)
        case link.Background():
            background.apply(work, turn, body, once=f"background-{event.boot}-{event.seq}")
        case _ if turn.state in turns.ACTIVE:
            _apply_to_active(work, session, turn, body)


def _apply_to_active(work: Work, session: Session, turn: Turn, body: link.EventBody) -> None:
    match body:
        case link.Resumable():
            session.resume, session.is_fork = body.token, False
        case link.ToolCall():
            tool_calls.begin(work, turn, body)
        case link.Asked():
            approvals.receive(work, turn, body)
        case link.Retracted():
            approvals.retract(work, turn, body.approval)
        case link.Stepped():
            steps.keep(work, turn, body.steps)
        case link.Finished():
            _finish(work, session, turn, body)


def _listen(work: Work, session: Session, last: Turn) -> None:
    """Any turn that is on its way hears what the agent has to say."""
    if session.state == "open" and not turns.unfinished(work.db, session.id):
        queue.follow_up(work, last, "agent")


def _finish(work: Work, session: Session, turn: Turn, finished: link.Finished) -> None:
    steps.keep(work, turn, finished.steps)
    # These are summed into budgets, and another machine's clock may be wrong.
    tokens, cost = finished.result.tokens, finished.result.cost
    cost = cost and min(max(cost, 0), MAX_COST)
    result = replace(finished.result, tokens=min(max(tokens, 0), MAX_TOKENS), cost=cost)
    at = min(max(finished.at, turn.started_at or 0), work.now)
    queue.settle(work, turn, finished.outcome, result, at=at)
    _requeue_unheard(work, session, turn, finished.steered)
    if (failure := finished.result.failure) and failure.kind == "usage_limit":
        fallback.take_over(work, turn)


def _give_up(work: Work, host: str, event: link.Event) -> None:
    if (turn := _turn_on(work, host, event.turn)) and turn.boot == event.boot:
        host_commands.send(work, turn, link.Stop(turn.id))
        queue.fail(work, turn, link.Failure(kind="internal"))
        queue.advance(work)


def _requeue_unheard(work: Work, session: Session, turn: Turn, taken: tuple[str, ...]) -> None:
    """Only the host's own word frees a steering message: after a crash it may have been taken."""
    unheard = [each for each in turns.merged_into(work.db, turn.id) if each.id not in taken]
    for merged in unheard:
        turns.move(work.db, merged, "queued", merged_into=None)
        if turn.stopped_by or session.state != "open":
            queue.stop(work, merged, turn.stopped_by or "")
    for merged in unheard:
        queue.wait_or_start(work, merged)


def _reconcile(work: Work, host: str, hello: link.Hello, last_seen: dict[str, _Live]) -> None:
    """An earlier host's turns have no result to come. This one's may have missed a command."""
    background.reconcile(work, host, hello.boot)
    active = turns.active(work.db, host)
    for unwanted in {*hello.turns} - {turn.id for turn in active}:
        work.then(work.hub.hosts[host].send, link.Stop(unwanted))
    for turn in active:
        if turn.boot == hello.boot:
            _repeat_commands(work, turn, hello.boot)
            continue
        result = last_seen[turn.id].masked() if turn.id in last_seen else link.Result()
        ended = tuple(step for step in result.steps if step.state != "running")
        result = replace(result, steps=ended, retry=None)
        queue.cut_short(work, turn, result)
        ours = HostPaths(work.config.state_dir).log
        note_crash(work, "host_crashed", ours if host == link.LOCAL else f"{host}:host/log")
    queue.advance(work)


def _repeat_commands(work: Work, turn: Turn, boot: str) -> None:
    send = host_commands.host_of(work, turn).send
    try:
        work.then(send, host_commands.start(work, turn, boot))
    except link.Failed as error:
        work.then(send, link.Stop(turn=turn.id))
        queue.fail(work, turn, error.failure)
    for approval in turns.approvals(work.db, turn.id):
        if approval.verdict != "pending":
            work.then(send, host_commands.decision(approval))
    for call in turns.tool_calls(work.db, turn.id):
        if call.answer is not None:
            work.then(send, host_commands.tool_answer(call))
    for merged in turns.merged_into(work.db, turn.id):
        work.then(send, host_commands.steer(merged))
    if turn.stopped_by:
        work.then(send, link.Stop(turn=turn.id))


def _find(host: str, turn_id: str, work: Work) -> _Live | None:
    turn = _turn_on(work, host, turn_id)
    if not (turn and turn.started_at and turn.state in turns.ACTIVE):
        return None
    session = sessions.of(work.db, turn)
    words, limits = work.words(card.place_of(session, turn)), posts.limits_of(work, session.bot)
    return _Live(session.bot, session.agent, turn.started_at, words, limits, work.config.mask)
