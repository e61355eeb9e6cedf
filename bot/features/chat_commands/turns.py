"""Commands and buttons for a session's queue, and for turns that were interrupted."""

from dataclasses import replace

from bot.base.roles import Role
from bot.core.commands import Category, Needs, Reach, Reply, button, command
from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.admission import check_request
from bot.router.call import Call
from bot.sessions import busy, follow_ups, parking
from bot.sessions.excerpts import excerpt
from connectors.markdown import literal
from storage import turns
from storage.tables import Session, Turn


@command("queue", Category.SESSION, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.TEAM)
def show_queue(call: Call) -> Reply:
    """List the messages that are waiting in this session."""
    line = turns.unfinished(call.tx.db, call.session.id)
    waiting = (turn for turn in line if turn.state in (*turns.UNSTARTED, "resuming"))
    lines = (
        f"{number}. {literal(call.tx.name_of(call.place.bot, turn.asker))}: "
        + literal(excerpt(turn, call.i18n))
        for number, turn in enumerate(waiting, 1)
    )
    parts = "\n".join(lines), *parking.describe(call.tx, line, call.i18n)
    return "\n\n".join(filter(None, parts)) or call.i18n.markdown("reply.queue_empty")


@command(
    "continue", Category.SESSION, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.TEAM, acts=True
)
def continue_latest(call: Call) -> Reply:
    """Carry on with the turn that was interrupted."""
    turn = turns.latest(call.tx.db, call.session.id, "interrupted")
    if not turn or turn.continued_by:
        raise Refusal("nothing_to_continue")
    _continue(call, turn)
    return None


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


def _continue(call: Call, turn: Turn) -> None:
    session = call.tx.db.get_one(Session, turn.session_id)
    if session.state != "open":
        raise Refusal("session_closed")
    if call.guest and not call.owns(session):
        raise Refusal("members_session")
    check_request(replace(call, latest=session, message=None), turn.prompt or follow_ups.CONTINUE)
    follow_ups.continue_turn(call.tx, turn, call.sender.id)
