"""Commands and buttons for a session's queue, and for turns that were interrupted."""

from typing import Literal

from bot.base.roles import Role
from bot.core.commands import Category, Needs, Reach, Reply, button, command
from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.call import Call
from bot.router.continuing import continue_turn
from bot.router.hooks import TAKES_CONTINUE
from bot.sessions import busy, parking
from bot.sessions.excerpts import excerpt
from connectors.markdown import literal
from storage import turns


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
def continue_latest(call: Call, when: Literal["now", "then"] | None = None) -> Reply:
    """Carry on with a turn that was interrupted, or met a usage limit. `now` does not wait."""
    if any(take(call, when == "now") for take in call.tx.registry.listeners(TAKES_CONTINUE)):
        return None
    turn = turns.latest(call.tx.db, call.session.id, "interrupted")
    if not turn or turn.continued_by:
        raise Refusal("nothing_to_continue")
    continue_turn(call, turn)
    return None


@button("continue", role=Role.MEMBER)
def continue_this(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not turn or turn.state != "interrupted" or turn.continued_by:
        raise late_presses.on_turn(call, turn)
    continue_turn(call, turn)


@button("now", role=Role.MEMBER)
def send_now(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not turn or turn.state not in turns.UNSTARTED:
        late = late_presses.from_audit(call, "send now", turn_id, "late_sent")
        raise late or late_presses.on_turn(call, turn)
    busy.send_now(call.tx, turn, call.sender.id)
    call.tx.audit(call.place, call.sender.id, "send now", turn.id)
