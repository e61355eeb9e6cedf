"""An agent's requests for permission, from the asking to the one verdict that counts."""

from bot.base.codec import encode
from bot.base.roles import Role
from bot.base.translations import one_line
from bot.core import access, posts
from bot.core.jobs import Ending, Job, job, schedule
from bot.core.transaction import Hub, Work
from bot.link import messages as link
from bot.sessions import approval_card, card, host_commands
from connectors.model import Person
from storage import turns
from storage.tables import Approval, Session, Turn, Verdict


def receive(work: Work, turn: Turn, asked: link.Asked) -> None:
    if not work.hub.plugins.vets(work, turn, asked):
        ask(work, turn, asked)


def ask(work: Work, turn: Turn, asked: link.Asked) -> None:
    if turn.stopped_by or work.db.get(Approval, asked.approval):
        return
    if asked.facts and (asked.facts.is_allowed or asked.facts.is_screening):
        record(work, turn, link.Asked(asked.approval, "", ""), "passed")
        return
    work.db.add(_row_of(work, turn, asked))
    # Requests that come together are shown one by one, and need one mention between them.
    if turns.move(work.db, turn, "waiting"):
        # Nobody is watching a turn that no message asked for.
        delay = 0 if turn.source else work.config.approvals.remind_after
        schedule(work, Remind(asked.approval), delay=delay)
    schedule(work, Expire(asked.approval), delay=work.config.approvals.deny_after)
    card.draw(work, turn)


def record(
    work: Work,
    turn: Turn,
    asked: link.Asked,
    verdict: Verdict,
    *,
    by: str | None = None,
    reason: str = "",
) -> None:
    """Answer a request that no person was asked about."""
    if not work.db.get(Approval, asked.approval):
        approval = _row_of(work, turn, asked)
        approval.verdict, approval.decided_by, approval.reason = verdict, by, reason
        work.db.add(approval)
        _announce(work, turn, approval)


def retract(work: Work, turn: Turn, approval_id: str) -> None:
    """A request that a policy still holds gets its row now, so that it is never shown."""
    if not (approval := work.db.get(Approval, approval_id)):
        record(work, turn, link.Asked(approval_id, "", ""), "dropped")
    elif approval.turn_id == turn.id:
        decide(work, approval_id, "dropped")


def decide(work: Work, approval_id: str, verdict: Verdict, by: str | None = None) -> bool:
    if not turns.decide(work.db, approval_id, verdict, by):
        return False
    approval = work.db.get_one(Approval, approval_id)
    turn = turn_of(work, approval)
    if all(each.verdict != "pending" for each in turns.approvals(work.db, turn.id)):
        turns.move(work.db, turn, "running")
    if verdict == "always" and approval.rule:
        work.db.get_one(Session, turn.session_id).rules += f"{approval.rule}\n"
    _announce(work, turn, approval)
    return True


def _row_of(work: Work, turn: Turn, asked: link.Asked) -> Approval:
    title = asked.title
    if asked.leaves_sandbox:
        place = card.place_of(work.db.get_one(Session, turn.session_id), turn)
        title = work.words(place).plain("approval.unsandboxed", title=title)
    return Approval(
        id=asked.approval,
        turn_id=turn.id,
        title=title,
        body=asked.body,
        language=asked.language,
        rule=asked.rule,
        options=None if asked.options is None else encode(asked.options),
        is_multiple=asked.is_multiple,
        asked_at=work.now,
    )


def _announce(work: Work, turn: Turn, approval: Approval) -> None:
    verdict = approval.verdict
    if verdict not in ("dropped", "passed") and not approval.is_question:
        place = card.place_of(work.db.get_one(Session, turn.session_id), turn)
        what = f"{approval.id} {approval_card.subject_of(approval)}"
        work.audit(place, approval.decided_by or "", f"approval {verdict}", what)
    if verdict != "passed":
        card.draw(work, turn)
    host_commands.send(work, turn, host_commands.decision(approval))


def turn_of(work: Work, approval: Approval) -> Turn:
    turn = turns.get(work.db, approval.turn_id)
    assert turn
    return turn


@job("remind")
class Remind(Job, frozen=True):
    approval: str

    async def run(self, hub: Hub, key: str) -> Ending:
        approval = await hub.transact(lambda work: work.db.get_one(Approval, self.approval))
        await card.until_placed(hub, approval.turn_id)
        return self.end

    def end(self, work: Work) -> None:
        approval = work.db.get_one(Approval, self.approval)
        if approval.verdict != "pending":
            return
        turn = turn_of(work, approval)
        session = work.db.get_one(Session, turn.session_id)
        place, what = card.place_of(session, turn), one_line(approval_card.subject_of(approval), 80)
        key = "question.remind" if approval.is_question else "approval.remind"
        for who in _able_to_answer(work, session, turn, approval)[:1]:
            posts.say(work, place, work.words(place).note(key, who=Person(id=who), what=what))


def _able_to_answer(work: Work, session: Session, turn: Turn, approval: Approval) -> list[str]:
    """The best placed first."""
    owners = access.owners(work, session.bot)
    asker = [turn.person] if turn.person and turn.origin != "bot" else []
    if approval.is_question:
        return asker + owners
    people = owners if turn.role == str(Role.GUEST) else asker + owners
    if not (workspace := host_commands.workspace_of(work.config, session)):
        return people
    if workspace.approvers and turn.asker not in workspace.approvers:
        people = [*workspace.approvers, *owners]
    elif not workspace.self_approval:
        people = [*people, *workspace.approvers]
    return [each for each in people if workspace.self_approval or each != turn.asker]


@job("expire")
class Expire(Job, frozen=True):
    approval: str

    def end(self, work: Work) -> None:
        decide(work, self.approval, "expired")
