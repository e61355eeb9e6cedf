"""An agent's requests for permission, from the asking to the one verdict that counts."""

from bot.base.codec import encode
from bot.base.roles import Role
from bot.base.translations import one_line
from bot.core import access, posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import approval_card, card, hooks, host_commands, parking, session_config
from connectors.model import Person
from storage import turns
from storage.tables import Approval, Session, Turn, Verdict
from storage.tables.askers import Origin


def receive(tx: Transaction, turn: Turn, asked: link.Asked) -> None:
    if not any(takes(tx, turn, asked) for takes in tx.registry.listeners(hooks.TAKES_REQUEST)):
        ask(tx, turn, asked)


def ask(tx: Transaction, turn: Turn, asked: link.Asked) -> None:
    if turn.stopped_by or tx.db.get(Approval, asked.approval):
        return
    if asked.facts and (asked.facts.is_allowed or asked.facts.is_screening):
        record(tx, turn, link.Asked(asked.approval, "", ""), "passed")
        return
    tx.db.add(approval := _row_of(tx, turn, asked))
    if parking.applies(turn, approval):
        is_first = parking.park(tx, turn, approval)
    else:
        is_first = turns.move(tx.db, turn, "waiting")
    # Requests that come together are shown one by one, and need one mention between them.
    if is_first:
        # Nobody is watching a turn that no message asked for.
        delay = 0 if turn.source else tx.config.approvals.remind_after
        schedule(tx, Remind(asked.approval), delay=delay)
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
        tx.db.get_one(Session, turn.session_id).rules += f"{approval.rule}\n"
    _announce(tx, turn, approval)
    if is_last and turn.state == "parked":
        parking.unpark(tx, turn)
    return True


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
    )


def _announce(tx: Transaction, turn: Turn, approval: Approval) -> None:
    verdict = approval.verdict
    if verdict not in ("dropped", "passed") and not approval.is_question:
        place = card.place_of(tx.db.get_one(Session, turn.session_id), turn)
        what = f"{approval.id} {approval_card.subject_of(approval)}"
        tx.audit(place, approval.decided_by or "", f"approval {verdict}", what)
    if verdict != "passed":
        card.draw(tx, turn)
    if turn.state not in turns.PARKED:  # Or else it is sent when the turn has a slot again.
        host_commands.send(tx, turn, host_commands.decision(approval))


def turn_of(tx: Transaction, approval: Approval) -> Turn:
    turn = turns.get(tx.db, approval.turn_id)
    assert turn
    return turn


class Remind(Job, frozen=True, tag="remind"):
    approval: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if approval := await gateway.transact(lambda tx: tx.db.get(Approval, self.approval)):
            await card.until_placed(gateway, approval.turn_id)
        return self.end

    def end(self, tx: Transaction) -> None:
        approval = tx.db.get(Approval, self.approval)
        if not approval or approval.verdict != "pending":
            return
        turn = turn_of(tx, approval)
        session = tx.db.get_one(Session, turn.session_id)
        place, what = card.place_of(session, turn), one_line(approval_card.subject_of(approval), 80)
        key = "question.remind" if approval.is_question else "approval.remind"
        for who in _able_to_answer(tx, session, turn, approval)[:1]:
            posts.say(tx, place, tx.i18n(place).note(key, who=Person(id=who), what=what))


def _able_to_answer(tx: Transaction, session: Session, turn: Turn, approval: Approval) -> list[str]:
    """The people who can answer a request, the most suitable first."""
    owners = access.owners(tx, session.bot)
    asker = [turn.person] if turn.person and turn.origin is not Origin.BOT else []
    if approval.is_question:
        return asker + owners
    people = owners if turn.role == str(Role.GUEST) else asker + owners
    if not (workspace := session_config.workspace_of(tx.config, session)):
        return people
    if workspace.approvers and turn.asker not in workspace.approvers:
        people = [*workspace.approvers, *owners]
    elif not workspace.self_approval:
        people = [*people, *workspace.approvers]
    return [person for person in people if workspace.self_approval or person != turn.asker]


class Expire(Job, frozen=True, tag="expire"):
    approval: str

    def end(self, tx: Transaction) -> None:
        decide(tx, self.approval, "expired")
