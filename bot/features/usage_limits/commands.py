"""Continuing after a usage limit, and trying before its reset, by a button or with `/continue`."""

from bot.base.roles import Role
from bot.core.commands import button
from bot.core.refusals import Refusal
from bot.features.usage_limits import failed_turns, holds, tracking
from bot.router import late_presses, pressed_turns
from bot.router.call import Call
from bot.router.continuing import continue_turn
from bot.sessions import queue
from storage import turns
from storage.tables import Session, Turn


@button("continue_then", role=Role.MEMBER)
def continue_then(call: Call, turn_id: str) -> None:
    turn, session = pressed_turns.in_open_session(call, turn_id)
    if turn.continued_by:
        raise late_presses.on_turn(call, turn)
    if failed_turns.latest(call.tx, session) is not turn:
        raise Refusal("limit_moved_on")
    if failed_turns.is_continued(call.tx, turn):
        raise Refusal("limit_already_waits")
    continue_turn(call, turn)


@button("try_now", role=Role.MEMBER)
def try_now(call: Call, turn_id: str) -> None:
    """It is on the card of the turn that failed, and on that of a session's first waiting turn."""
    turn, session = pressed_turns.in_open_session(call, turn_id)
    if turn.state == "failed" and turn.started_at:
        continue_then.handler(call, turn_id)
    elif turn.state not in queue.IN_LINE:
        raise late_presses.on_turn(call, turn)
    _try_next(call, session)


def take_continue(call: Call, is_now: bool) -> bool:
    failed = failed_turns.latest(call.tx, call.session)
    is_new = failed is not None and not failed_turns.is_continued(call.tx, failed)
    if failed and is_new:
        continue_turn(call, failed)
    if is_now:
        return _try_next(call, call.session) or is_new
    if failed and not is_new and next_waiting(call, call.session):
        raise Refusal("limit_already_waits")
    return is_new


def next_waiting(call: Call, session: Session) -> Turn | None:
    """The session's next turn, if it waits for a limit."""
    first = turns.unfinished(call.tx.db, session.id)[:1]
    return next(
        (it for it in first if it.state in queue.IN_LINE and holds.keeping(call.tx, it)), None
    )


def _try_next(call: Call, session: Session) -> bool:
    if turn := next_waiting(call, session):
        call.tx.audit(call.place, call.sender.id, "try now", turn.id)
        tracking.try_now(call.tx, turn)
    return bool(turn)
