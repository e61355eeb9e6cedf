"""Commands and buttons that steer turns."""

from dataclasses import replace
from typing import Literal

from bot.base.roles import Role
from bot.base.translations import one_line
from bot.core.commands import Changes, Needs, Reach, Reply, button, command
from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.admission import check_request
from bot.router.call import Call
from bot.router.hooks import STOP_ASKED
from bot.sessions import background, busy, queue
from connectors.markdown import literal
from storage import turns
from storage.tables import Session, Turn


@command("stop", role=Role.GUEST, needs=Needs.SESSION, reach=Reach.TEAM, changes=Changes.STOPS)
def stop(call: Call, what: Literal["all"] | None = None) -> Reply:
    """Stop the running turn, and everything it started. `all` also empties the queue."""
    lines = [turns.unfinished(call.tx.db, call.session.id)]
    if what or not (lines[0] and call.owns(call.session)):
        lines += (turns.unfinished(call.tx.db, session.id) for session in call.guests_sessions)
    if line := [turn for line in lines for turn in (line if what else line[:1])]:
        _stop(call, *line)
    if also := _stop_more(call, call.session, None):
        return also
    if not line:
        left = [t for t in turns.with_background(call.tx.db) if t.session_id == call.session.id]
        _stop_background(call, *left)
    return call.i18n.markdown("reply.stopping")


@command("queue", role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.TEAM)
def show_queue(call: Call) -> Reply:
    """List the messages that are waiting in this session."""
    line = turns.unfinished(call.tx.db, call.session.id)
    waiting = (turn for turn in line if turn.state in turns.UNSTARTED)
    lines = (
        f"{number}. {literal(call.tx.name_of(call.place.bot, turn.asker))}: "
        + literal(one_line(turn.prompt[:500], 80))
        for number, turn in enumerate(waiting, 1)
    )
    return "\n".join(lines) or call.i18n.markdown("reply.queue_empty")


@command("continue", role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.TEAM, acts=True)
def continue_latest(call: Call) -> Reply:
    """Carry on with the turn that was interrupted."""
    turn = turns.latest(call.tx.db, call.session.id, "interrupted")
    if not turn or turn.continued_by:
        raise Refusal("nothing_to_continue")
    _continue(call, turn)
    return None


@button("stop", role=Role.GUEST)
def stop_this(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not turn or turn.state not in turns.UNFINISHED or turn.stopped_by:
        raise late_presses.on_turn(call, turn)
    if turn.state in turns.ACTIVE:
        _stop_more(call, call.tx.db.get_one(Session, turn.session_id), turn)
    _stop(call, turn)


@button("stop_background", role=Role.GUEST)
def stop_background(call: Call, turn_id: str) -> None:
    if turn := turns.get(call.tx.db, turn_id):
        _stop_background(call, turn)


@button("continue", role=Role.MEMBER)
def continue_this(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not turn or turn.state != "interrupted" or turn.continued_by:
        raise late_presses.on_turn(call, turn)
    _continue(call, turn)


@button("now", role=Role.MEMBER)
def send_now(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not turn or turn.state not in turns.UNSTARTED:
        late = late_presses.from_audit(call, "send now", turn_id, "late_sent")
        raise late or late_presses.on_turn(call, turn)
    busy.send_now(call.tx, turn, call.sender.id)
    call.tx.audit(call.place, call.sender.id, "send now", turn.id)


def _stop(call: Call, *wanted: Turn) -> None:
    for turn in _stoppable(call, *wanted):
        queue.stop(call.tx, turn, call.sender.id)


def _stop_more(call: Call, session: Session, turn: Turn | None) -> str:
    said = (listener(call, session, turn) for listener in call.tx.registry.listeners(STOP_ASKED))
    return "\n\n".join(filter(None, said))


def _stop_background(call: Call, *wanted: Turn) -> None:
    if not (running := [turn for turn in wanted if turn.background]):
        raise Refusal("nothing_running")
    for turn in _stoppable(call, *running):
        background.stop(call.tx, turn)


def _stoppable(call: Call, *wanted: Turn) -> list[Turn]:
    allowed = [turn for turn in wanted if call.role >= Role.MEMBER or turn.asker == call.sender.id]
    if not allowed:
        raise Refusal("not_yours")
    return allowed


def _continue(call: Call, turn: Turn) -> None:
    session = call.tx.db.get_one(Session, turn.session_id)
    if session.state != "open":
        raise Refusal("session_closed")
    if call.guest and not call.owns(session):
        raise Refusal("members_session")
    check_request(replace(call, latest=session, message=None), turn.prompt or queue.CONTINUE)
    queue.continue_turn(call.tx, turn, call.sender.id)
