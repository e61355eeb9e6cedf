"""Replies to a button that is pressed too late: who decided the matter, and how."""

from bot.base.translations import one_line
from bot.core.refusals import Decided, Refusal
from bot.router.call import Call
from bot.sessions import approval_card
from storage import people, turns
from storage.tables import Approval, Turn

MAX_SHOWN = 80
_REPLIES = {
    **dict.fromkeys(("allowed", "lapsed", "covered"), "late_allowed"),
    **{verdict: f"late_{verdict}" for verdict in ("always", "kept", "denied", "answered")},
    "turn": "late_turn_allowed",
}


def on_request(call: Call, approval: Approval | None) -> Refusal:
    """The refusal for a press on a permission request or a question that is not pending."""
    if not approval:
        return Refusal("late_forgotten")
    what = one_line(approval_card.gist_of(approval), MAX_SHOWN)
    if approval.verdict == "expired":
        return Refusal("late_expired", what=one_line(approval_card.subject_of(approval), MAX_SHOWN))
    if approval.decided_by and approval.verdict in _REPLIES:
        return Decided(_REPLIES[approval.verdict], who=approval.decided_by, what=what)
    turn = turns.get(call.tx.db, approval.turn_id)
    is_going = turn and turn.state in turns.UNFINISHED and not turn.stopped_by
    return Refusal("late_retracted") if is_going else on_turn(call, turn)


def on_turn(call: Call, turn: Turn | None) -> Refusal:
    """The refusal for a press on a turn that is past the point where its button could act."""
    if not turn:
        return Refusal("late_forgotten")
    if turn.continued_by:
        return Decided("late_continued", who=turn.continued_by)
    if turn.stopped_by and turn.state in (*turns.UNFINISHED, "stopped", "withdrawn"):
        return Decided("late_stopped" if turn.started_at else "late_withdrawn", who=turn.stopped_by)
    return Refusal("late_turn", state=call.i18n.plain(f"state.{turn.state}"))


def from_audit(call: Call, action: str, subject: str, reason: str) -> Refusal | None:
    """A refusal from the last audit entry about `subject`. The rest of its detail fills `what`."""
    entry = people.last_entry(call.tx.db, call.place.bot, action, subject)
    if not (entry and entry.actor):
        return None
    what = entry.detail.removeprefix(subject).strip()
    return Decided(reason, who=entry.actor, what=one_line(what, MAX_SHOWN))
