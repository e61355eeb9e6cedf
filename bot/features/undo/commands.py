"""/undo, and the buttons that undo or redo one particular turn."""

from bot.base.codec import decode
from bot.base.roles import Role
from bot.core.commands import Category, Needs, Reach, button, command
from bot.core.refusals import Decided, Refusal
from bot.features.undo import reverts
from bot.link.messages import Result
from bot.router import pressed_turns
from bot.router.call import Call
from storage import turns, undos
from storage.tables import Session, Turn
from storage.tables.askers import Origin

LOOK_BACK = 20


@command(
    "undo", Category.CHANGES, role=Role.MEMBER, needs=Needs.SESSION, reach=Reach.MEMBER, acts=True
)
def undo(call: Call) -> None:
    """Put the files and the conversation back as they were before the last turn.

    Say it again to take that back.
    """
    db = call.tx.db
    sessions = [call.session] if call.addressed.names or not call.team else call.open_sessions
    # Each thing that happened: when, in which turn, and whether to reverse it is to redo that turn.
    events: list[tuple[float, str, bool]] = []
    for session in sessions:
        _require_idle(call, session)
        latest = turns.last_started(db, session.id, limit=LOOK_BACK)
        events += ((t.started_at or 0, t.id, False) for t in latest if not _is_chore(t))
        events += ((row.at, row.turn_id, row.is_undone) for row in undos.of_session(db, session.id))
    if not events:
        raise Refusal("nothing_to_undo")
    _, turn_id, is_redo = max(events)
    turn = turns.get(db, turn_id)
    assert turn
    _begin(call, turn, is_redo=is_redo)


@button("undo", role=Role.MEMBER)
def undo_this(call: Call, target: str) -> None:
    turn_id, _, redo = target.partition(":")
    turn, session = pressed_turns.in_open_session(call, turn_id)
    _require_idle(call, session)
    row = undos.get(call.tx.db, turn.id)
    if row and row.by and row.is_undone != bool(redo):
        raise Decided("late_redone" if redo else "late_undone", who=row.by)
    if redo and not (row and row.is_undone):
        raise Refusal("late_forgotten")
    _begin(call, turn, is_redo=bool(redo))


def _is_chore(turn: Turn) -> bool:
    """Whether a turn changed no file, and is not what anyone would mean by the last turn."""
    is_unasked = turn.origin in (Origin.AGENT, Origin.WAKING)
    if not (turn.result and (turn.is_compaction or turn.is_quiet or is_unasked)):
        return False
    changes = decode(turn.result, Result).changes
    return not (changes and changes.count)


def _require_idle(call: Call, session: Session) -> None:
    if undos.pending(call.tx.db, session.id):
        raise Refusal("undo_under_way")
    if turns.is_busy(call.tx.db, session.id):
        raise Refusal("turn_under_way")


def _begin(call: Call, turn: Turn, *, is_redo: bool) -> None:
    if turn.state == "parked":
        raise Refusal("turn_under_way")
    reverts.begin(call.tx, turn, call.requester, is_redo=is_redo)
    call.tx.audit(call.place, call.sender.id, "redo" if is_redo else "undo", turn.id)
