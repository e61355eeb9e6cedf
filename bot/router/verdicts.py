"""A person's verdict on an agent's request for permission, whether pressed or typed."""

from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.call import Call
from bot.sessions import approvals, approvers, card, confinement, turn_grants, workspace_rules
from storage import sessions
from storage.tables import Approval, Turn, Verdict


def give(call: Call, approval_id: str, verdict: Verdict, reason: str = "") -> None:
    """Decide a request in the name of a member. Raises `Refusal`."""
    tx, request = call.tx, call.tx.db.get(Approval, approval_id)
    if not request or request.verdict != "pending":
        raise late_presses.on_request(call, request)
    turn = approvals.turn_of(tx, request)
    check(call, turn, request, verdict, reason)
    if verdict == "kept":
        workspace_rules.keep(tx, sessions.of(tx.db, turn), request.offered_rules)
    if reason:
        request.reason = reason
        turn_grants.on_steered(tx, turn, call.sender.id)
    approvals.decide(tx, request.id, verdict, call.sender.id)


def check(call: Call, turn: Turn, request: Approval, verdict: Verdict, reason: str) -> None:
    """Raise `Refusal` unless the caller, who is a member, may give this verdict."""
    if verdict == "denied" and not reason:
        return
    session = sessions.of(call.tx.db, turn)
    is_appointed = verdict != "denied" and approvers.is_appointed(call.tx, session, call.sender.id)
    if not is_appointed and confinement.keeps_out(
        call.tx, session, turn, call.sender.id, call.role
    ):
        raise Refusal("unconfined_turn")
    if verdict == "denied":
        return
    askers = approvers.askers_of(call.tx, turn)
    call.require_approver(session, askers=askers)
    lacks_rule = verdict in ("always", "kept") and not request.rule
    if lacks_rule or (verdict == "turn" and not request.is_ordinary):
        raise Refusal("only_once")


def keep(call: Call, approval_id: str) -> None:
    """Make a request's rules the workspace's, while it waits or after Always allow."""
    tx, request = call.tx, call.tx.db.get(Approval, approval_id)
    if not request or request.verdict != "always":
        give(call, approval_id, "kept")
        return
    turn = approvals.turn_of(tx, request)
    workspace_rules.keep(tx, sessions.of(tx.db, turn), request.offered_rules)
    request.verdict, request.decided_by = "kept", call.sender.id
    approvals.audit(tx, turn, request)
    card.draw(tx, turn)
