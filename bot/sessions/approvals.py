"""An agent's requests for permission, from the asking to the one verdict that counts."""

from msgspec.structs import replace

from bot.base.codec import encode
from bot.base.translations import one_line
from bot.core.jobs import Job, schedule
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import approval_card, card, hooks, host_commands, parking, reminders, turn_grants
from storage import turns
from storage.tables import Approval, Session, Turn, Verdict


def receive(tx: Transaction, turn: Turn, asked: link.Asked) -> None:
    if not any(takes(tx, turn, asked) for takes in tx.registry.listeners(hooks.TAKES_REQUEST)):
        ask(tx, turn, asked)


def ask(tx: Transaction, turn: Turn, asked: link.Asked) -> None:
    if turn.stopped_by or tx.db.get(Approval, asked.approval):
        return
    if asked.facts and (asked.facts.is_allowed or asked.facts.is_screening):
        record(tx, turn, link.Asked(asked.approval, "", ""), "passed")
        return
    approval = _row_of(tx, turn, asked)
    if grant := turn_grants.covering(tx, turn, approval):
        # Nobody will read the rest, and every draw of the card would load it.
        brief = replace(asked, body=asked.body[: approval_card.MAX_SUBJECT])
        record(tx, turn, brief, "covered", by=grant.decided_by)
        return
    tx.db.add(approval)
    if parking.applies(turn, approval):
        parking.park(tx, turn, approval)
    else:
        turns.move(tx.db, turn, "waiting")
    # Nobody is watching a turn that no message asked for.
    delay = 0 if turn.source else tx.config.approvals.remind_after
    schedule(tx, reminders.Remind(asked.approval), delay=delay)
    by = card.requester_of(tx, turn)
    left = turn.parked_until - tx.now if turn.parked_until else tx.config.approvals.deny_after
    schedule(tx, Expire(asked.approval), by, delay=left)
    card.draw(tx, turn)


def record(
    tx: Transaction,
    turn: Turn,
    asked: link.Asked,
    verdict: Verdict,
    *,
    by: str | None = None,
    reason: str = "",
) -> None:
    """Answer a request that no person was asked about."""
    if not tx.db.get(Approval, asked.approval):
        approval = _row_of(tx, turn, asked)
        approval.verdict, approval.decided_by, approval.reason = verdict, by, reason
        tx.db.add(approval)
        _announce(tx, turn, approval)


def retract(tx: Transaction, turn: Turn, approval_id: str) -> None:
    """Drop a request. One that a policy still holds gets its row now, so it is never shown."""
    if not (approval := tx.db.get(Approval, approval_id)):
        record(tx, turn, link.Asked(approval_id, "", ""), "dropped")
    elif approval.turn_id == turn.id:
        decide(tx, approval_id, "dropped")


def decide(tx: Transaction, approval_id: str, verdict: Verdict, by: str | None = None) -> bool:
    if not turns.decide(tx.db, approval_id, verdict, by):
        return False
    approval = tx.db.get_one(Approval, approval_id)
    turn = turn_of(tx, approval)
    is_last = all(approval.verdict != "pending" for approval in turns.approvals(tx.db, turn.id))
    if is_last and turn.state == "waiting":
        turns.move(tx.db, turn, "running")
    if verdict == "always" and approval.rule:
        _remember(tx, turn, approval)
    _announce(tx, turn, approval)
    if is_last and turn.state == "parked":
        parking.unpark(tx, turn)
    if verdict in ("turn", "always", "kept"):
        _settle_others(tx, turn, approval)
    hooks.APPROVAL_DECIDED.send(tx, approval)
    return True


def _remember(tx: Transaction, turn: Turn, approval: Approval) -> None:
    listeners = tx.registry.listeners(hooks.TAKES_RULES)
    if not any(takes(tx, turn, approval.offered_rules) for takes in listeners):
        tx.db.get_one(Session, turn.session_id).rules += f"{approval.rule}\n"


def _settle_others(tx: Transaction, turn: Turn, decided: Approval) -> None:
    """Allow the waiting requests that would not have been shown, had they come after a verdict."""
    remembered = set() if decided.verdict == "turn" else {*decided.offered_rules}
    for other in turns.approvals(tx.db, turn.id):
        is_ruled = other.rule and remembered >= {*other.offered_rules}
        if other.verdict == "pending" and (is_ruled or turn_grants.covering(tx, turn, other)):
            decide(tx, other.id, "covered", decided.decided_by)


def _row_of(tx: Transaction, turn: Turn, asked: link.Asked) -> Approval:
    title = asked.title
    if asked.leaves_sandbox:
        place = card.place_of(tx.db.get_one(Session, turn.session_id), turn)
        title = tx.i18n(place).plain("approval.unsandboxed", title=title)
    return Approval(
        id=asked.approval,
        turn_id=turn.id,
        title=title,
        body=asked.body,
        language=asked.language,
        rule=asked.rule,
        options=None if asked.options is None else encode(asked.options),
        is_multiple=asked.is_multiple,
        asked_at=tx.now,
        digest=asked.digest,
        is_ordinary=asked.is_ordinary,
        leaves_sandbox=asked.leaves_sandbox,
    )


def _announce(tx: Transaction, turn: Turn, approval: Approval) -> None:
    if approval.verdict not in ("dropped", "passed") and not approval.is_question:
        audit(tx, turn, approval)
    if approval.verdict != "passed":
        card.draw(tx, turn)
    if turn.state not in turns.PARKED:  # Or else it is sent when the turn has a slot again.
        host_commands.send(tx, turn, host_commands.decision(approval))


def audit(tx: Transaction, turn: Turn, approval: Approval) -> None:
    place = card.place_of(tx.db.get_one(Session, turn.session_id), turn)
    what = f"{approval.id} {approval_card.subject_of(approval)}"
    if more := approval_card.remembered(approval) or approval.reason:
        what += f" ({one_line(more)})"
    tx.audit(place, approval.decided_by or "", f"approval {approval.verdict}", what)


def turn_of(tx: Transaction, approval: Approval) -> Turn:
    turn = turns.get(tx.db, approval.turn_id)
    assert turn
    return turn


class Expire(Job, frozen=True, tag="expire"):
    approval: str

    def end(self, tx: Transaction) -> None:
        if decide(tx, self.approval, "expired"):
            request = tx.db.get_one(Approval, self.approval)
            reminders.tell_of_expiry(tx, turn_of(tx, request), request)
