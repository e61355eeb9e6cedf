"""The queue of turns: each waits in its session's line, starts on a host, and ends in `settle`."""

from bisect import insort
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, cancel_for, schedule
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import (
    budgets,
    card,
    confinement,
    folder_locks,
    hooks,
    host_commands,
    isolation,
    recap,
    turn_log,
)
from bot.sessions.attachments import DropFiles
from bot.sessions.fair_shares import FairShares
from bot.sessions.waits import Wait
from connectors.model import Person
from storage import jobs, sessions, slots, turns
from storage.slots import QueueEntry
from storage.tables import Session, Turn, TurnState
from storage.tables.askers import Origin

MAX_WAITING = 100
IN_LINE = (*turns.UNSTARTED, "resuming")
INSPECTION_DEADLINE = 150.0


def enqueue(tx: Transaction, turn: Turn) -> None:
    if len(turns.unfinished(tx.db, turn.session_id)) > MAX_WAITING:
        raise Refusal("queue_full", limit=MAX_WAITING)
    turn.context += _recap_of_original(tx, tx.db.get_one(Session, turn.session_id))
    turns.add(tx.db, turn)
    wait_or_start(tx, turn)


def _recap_of_original(tx: Transaction, session: Session) -> str:
    """A recap of the original session, for a fork that has no copy of the conversation."""
    if session.resume or not session.checkout:
        return ""
    fork_of = decode(session.checkout, link.WorkspaceSpec).fork_of
    original = tx.db.get(Session, fork_of) if fork_of else None
    return recap.of(tx, original) if original else ""


def move_to_front(tx: Transaction, turn: Turn) -> None:
    line = turns.unfinished(tx.db, turn.session_id)
    turn.position = min((turn.position for turn in line), default=0) - 1


def wait_or_start(tx: Transaction, turn: Turn) -> None:
    """Start a turn if it may start, and otherwise show what it waits for."""
    session = sessions.of(tx.db, turn)
    line = [queued.id for queued in turns.unfinished(tx.db, turn.session_id)]
    if turn.state not in IN_LINE:
        return
    if ahead := line.index(turn.id):
        card.draw(tx, turn, Wait("in_line", ahead))
    elif not session.workspace:
        card.draw(tx, turn, Wait("no_workspace"))
    elif turn.state == "preparing" and turn.origin is Origin.HAND_OFF:
        card.draw(tx, turn, Wait("handing_over"))
    else:
        working, ready = _fill_slots(tx, slots.working(tx.db))
        if turn.state in IN_LINE:
            card.draw(tx, turn, _wait_of(tx, turn, working, ready))


def release(tx: Transaction, held: Iterable[str]) -> None:
    """Let the turns with these ids start, which a listener of `HOLDS_TURN` has held."""
    for turn in filter(None, (turns.get(tx.db, turn_id) for turn_id in held)):
        if turn.state == "preparing" and turns.move(tx.db, turn, "queued"):
            wait_or_start(tx, turn)


def reconsider(tx: Transaction) -> None:
    """Start whatever may start, at the end of the transaction. `settle` calls this by itself."""
    tx.defer(_advance)


def redraw_waiting(tx: Transaction, host: str) -> None:
    """Redraw the cards of a host's next turns, with what they now wait for."""
    for turn in turns.unfinished_on(tx.db, host):
        is_ready = turn.state in ("queued", "resuming")
        if is_ready and turns.unfinished(tx.db, turn.session_id)[0] is turn:
            wait_or_start(tx, turn)


def redraw_line(tx: Transaction, session_id: str) -> None:
    """Start a session's next turn if it now may, and redraw the cards of those that wait."""
    for turn in turns.unfinished(tx.db, session_id):
        wait_or_start(tx, turn)


def _advance(tx: Transaction) -> None:
    if _with_room(tx, working := slots.working(tx.db)):
        _fill_slots(tx, working)
    hooks.QUEUE_MOVED.send(tx, None)


def _with_room(tx: Transaction, working: list[QueueEntry]) -> set[str]:
    busy = Counter(entry.host for entry in working)
    return {name for name, profile in tx.hosts.profiles.items() if busy[name] < profile.max_running}


def _fill_slots(
    tx: Transaction, working: list[QueueEntry]
) -> tuple[list[QueueEntry], list[QueueEntry]]:
    """Start turns in the free slots. Returns those then working, and those still ready."""
    ready, shares = slots.ready(tx.db), tx.services.state(FairShares)
    starting = set[str]()
    started: list[QueueEntry] = []
    while hosts := _with_room(tx, working) - starting:
        line = shares.in_order([entry for entry in ready if entry.host in hosts], working)
        if not (
            chosen := next((entry for entry in line if not blocked_by(tx, entry, working)), None)
        ):
            break
        host = tx.hosts[chosen.host]
        turn = turns.numbered(tx.db, chosen.seq)
        if not (boot := host.boot):
            tx.then(host.need)
            starting.add(host.name)
        elif (spec := _undecided(tx, turn)) and _is_on_host(tx, chosen, spec):
            ready.remove(chosen)
            if decided := _decide_folder(tx, chosen, spec):
                insort(ready, decided)
            else:  # Its slot is held for the moment that the host takes to answer.
                working.append(chosen)
        elif _claim(tx, turn, boot):
            ready.remove(chosen)
            working.append(chosen)
            started.append(chosen)
            shares.note_start(chosen, tx.now)
        else:  # It is held, or it ended without running and the next in its line may be ready.
            working, ready = slots.working(tx.db), slots.ready(tx.db)
    for entry in (entry for entry in ready if folder_locks.holder(tx, entry, started)):
        turn = turns.numbered(tx.db, entry.seq)  # It may wait for someone else now.
        card.draw(tx, turn, _wait_of(tx, turn, working, ready))
    return working, ready


def _undecided(tx: Transaction, turn: Turn) -> link.WorkspaceSpec | None:
    """The workspace that a turn would have, if it is not yet settled where the turn runs."""
    session = sessions.of(tx.db, turn)
    if confinement.is_due(tx, session, turn):
        return confinement.workspace_once_confined(tx, session)
    return isolation.undecided(session)


def _is_on_host(tx: Transaction, entry: QueueEntry, spec: link.WorkspaceSpec) -> bool:
    agent = tx.db.get_one(Session, entry.session).agent
    return tx.hosts.profile(entry.host).has(agent, spec.name)


def _decide_folder(
    tx: Transaction, entry: QueueEntry, spec: link.WorkspaceSpec
) -> QueueEntry | None:
    """Decide a session's folder. Returns the updated turn, or None if its host must be asked."""
    if spec.sandbox or isolation.wants_checkout(tx, entry):
        inspection = Inspection(entry.host, link.InspectWorkspace(entry.session, spec))
        if not jobs.has_equal(tx.db, inspection.as_row()):
            schedule(tx, inspection)
        return None
    isolation.decide(session := tx.db.get_one(Session, entry.session), spec, has_own=False)
    return entry._replace(folder=session.folder, checkout=session.checkout)


class Inspection(Job, frozen=True, tag="inspection"):
    host: str
    request: link.InspectWorkspace

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            answer = await gateway.hosts[self.host].request(
                key, self.request, bool, INSPECTION_DEADLINE
            )
        except link.Failed as error:
            answer = error.failure
        return lambda tx: self._apply(tx, answer)

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        self._apply(tx, failure)
        return True

    def _apply(self, tx: Transaction, answer: bool | link.Failure) -> None:
        session, spec = tx.db.get(Session, self.request.session), self.request.workspace
        line = [t for t in turns.unfinished(tx.db, self.request.session) if t.state != "parked"]
        is_same = session and session.host == self.host and line and _undecided(tx, line[0]) == spec
        if session and is_same and isinstance(answer, bool):
            isolation.take_answer(tx, session, spec, has_own=answer)
        elif is_same and isinstance(answer, link.Failure) and answer.kind != "host_away":
            fail(tx, line[0], answer)
        if line:
            wait_or_start(tx, line[0])
        reconsider(tx)


def blocked_by(tx: Transaction, entry: QueueEntry, working: list[QueueEntry]) -> Wait | None:
    if tx.services.stopping.is_set():
        return Wait("stopping")
    if tx.hosts.profile(entry.host).is_draining:
        return Wait("host_draining")
    if tx.hosts[entry.host].is_away:
        return Wait("host_silent")
    if holder := folder_locks.holder(tx, entry, working):
        is_exclusive = holder.is_exclusive or entry.is_exclusive
        return Wait("checkout_busy" if is_exclusive else "checkout_taken", behind=holder.seq)
    return _blocked_by_feature(tx, entry, working)


def _blocked_by_feature(
    tx: Transaction, entry: QueueEntry, working: list[QueueEntry]
) -> Wait | None:
    waits = (blocks(tx, entry, working) for blocks in tx.registry.listeners(hooks.BLOCKS_TURN))
    return next(filter(None, waits), None)


def _wait_of(
    tx: Transaction, turn: Turn, working: list[QueueEntry], ready: list[QueueEntry]
) -> Wait | None:
    """What a turn waits for. None if it is being prepared, or only the host has to start."""
    host = host_commands.host_of(tx, turn)
    working, ready = (
        [entry for entry in both if entry.host == host.name] for both in (working, ready)
    )
    free = max(tx.hosts.profile(host.name).max_running - len(working), 0)
    ready = [it for it in ready if it.seq == turn.seq or not _blocked_by_feature(tx, it, working)]
    ready = tx.services.state(FairShares).in_order(ready, working)
    for ahead, entry in enumerate(ready):
        if entry.seq == turn.seq:
            wait = blocked_by(tx, entry, working if host.boot else working + ready[:ahead])
            return wait or (Wait("no_slot", ahead + 1 - free) if ahead >= free else None)
    return None


def cut_short(tx: Transaction, turn: Turn, result: link.Result) -> None:
    """End a turn whose host will never report its end."""
    settle(tx, turn, "stopped" if turn.stopped_by else "interrupted", result)


def settle(
    tx: Transaction, turn: Turn, state: TurnState, result: link.Result, *, at: float | None = None
) -> None:
    """End a turn. This is the only way that one ends."""
    ended_at, result = at or tx.now, budgets.priced(tx, result)
    totals, was_preparing = budgets.totals_with(turn, result), turn.state == "preparing"
    if turn.agent_ended_at:  # It has had several agents, so no one part of a conversation is its.
        result = replace(result, position=None, **totals)
    ending = {"result": encode(result), "ended_at": ended_at, "parked_for": _parked_for(tx, turn)}
    if not turns.move(tx.db, turn, state, **ending, **totals):
        return
    turns.drop_approvals(tx.db, turn.id)
    card.draw(tx, turn)
    session = sessions.of(tx.db, turn)
    if was_preparing:
        cancel_for(tx, turn.id)
    # Until a message is prepared, it is not known whether what it quotes has files.
    if not turn.started_at and (turn.has_files or (was_preparing and turn.message)):
        schedule(tx, DropFiles(session.host, turn.id))
    place = card.place_of(session, turn)
    if result.tokens or result.cost:
        budgets.warn(tx, place, turn.asker)
    shown_at = (turn.started_at or ended_at) if turn.is_folded else turn.created_at
    took = ended_at - shown_at
    if (
        took >= tx.config.cards.mention_after
        and turn.person
        and not (turn.stopped_by or turn.source)
    ):
        # Nobody is notified of an edit, and by now the asker is doing something else.
        i18n = tx.i18n(place)
        how = {"state": i18n.plain(f"state.{state}"), "time": i18n.duration(took)}
        posts.say(tx, place, i18n.note("turn.ended", who=Person(id=turn.asker), **how))
    turn_log.note(tx, session, turn, failure=result.failure.kind if result.failure else None)
    hooks.TURN_ENDED.send(tx, ended := hooks.Ended(turn, session, result))
    if turn.source:
        hooks.AUTOMATED_TURN_ENDED.send(tx, ended)
    reconsider(tx)


def _parked_for(tx: Transaction, turn: Turn) -> float:
    """The seconds for which a turn has been parked in all, until now."""
    since = turn.parked_at if turn.parked_at and turn.state in turns.PARKED else tx.now
    return turn.parked_for + max(tx.now - since, 0)


def stop(tx: Transaction, turn: Turn, by: str) -> None:
    """Stop a turn. A waiting one is withdrawn at once; a running one ends when its host says.

    Its jobs and timers end too, even if the turn itself has ended.
    """
    if turn.started_at or turn.origin is Origin.WAKING:
        hooks.STOP_ORDERED.send(tx, hooks.StopOrder(turn, by))
    if turn.state not in turns.UNFINISHED or turn.stopped_by:
        return
    turn.stopped_by = by
    if turn.state in turns.UNSTARTED:
        settle(tx, turn, "withdrawn", link.Result())
    elif turn.state in turns.PARKED:
        end_parked(tx, turn)
    else:
        turns.drop_approvals(tx.db, turn.id)
        card.draw(tx, turn)
        host_commands.send(tx, turn, link.Stop(turn=turn.id))


def end_parked(tx: Transaction, turn: Turn) -> None:
    """End a parked turn at once, since its host may be gone and nothing of it runs."""
    host_commands.send(tx, turn, link.Stop(turn.id))
    settle(tx, turn, "stopped", decode(turn.result or encode(link.Result()), link.Result))


def fail(tx: Transaction, turn: Turn, failure: link.Failure) -> None:
    settle(tx, turn, "failed", link.Result(failure=failure))


def abort(tx: Transaction, turn_id: str, failure: link.Failure) -> bool:
    """Fail a turn that cannot go on, and end it on its host. False if it has ended already."""
    if not (turn := turns.get(tx.db, turn_id)) or turn.state not in turns.UNFINISHED:
        return False
    if turn.state in turns.STARTED:
        host_commands.send(tx, turn, link.Stop(turn.id))
    fail(tx, turn, failure)
    return True


def _claim(tx: Transaction, turn: Turn, boot: str) -> bool:
    is_new = turn.state != "resuming"
    if is_new and any(holds(tx, turn) for holds in tx.registry.listeners(hooks.HOLDS_TURN)):
        return False
    session = sessions.of(tx.db, turn)
    try:
        if is_new and (reading := budgets.exhausted(tx, card.place_of(session, turn), turn.asker)):
            raise link.Failed("over_budget", reading)
        if not tx.hosts.profile(session.host).admits(turn.asker):
            raise link.Failed("host_reserved", session.host)
        start = host_commands.start(tx, turn, boot)
    except link.Failed as error:
        abort(tx, turn.id, error.failure)
        return False
    how = {"boot": boot, "mode": start.permissions, "agent": session.agent}
    times = {"started_at": turn.started_at or tx.now, "parked_for": _parked_for(tx, turn)}
    if turns.move(tx.db, turn, "running", **times, **how):
        card.draw(tx, turn)
        host_commands.send(tx, turn, start)
        if is_new:
            turn_log.note(tx, session, turn)
        else:
            host_commands.repeat_answers(tx, turn)
    return True
