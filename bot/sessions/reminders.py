"""Mentions someone who can answer a waiting request, once in a turn."""

from bot.base.translations import one_line
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.transaction import Transaction
from bot.sessions import approval_card, approval_posts, approvers, card
from connectors.model import Person
from storage import sessions, turns
from storage.tables import Approval, Turn


class Remind(Job, frozen=True, tag="remind"):
    approval: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if approval := await gateway.transact(lambda tx: tx.db.get(Approval, self.approval)):
            await card.until_placed(gateway, approval.turn_id)
        return self.end

    def end(self, tx: Transaction) -> None:
        request = tx.db.get(Approval, self.approval)
        if not request or request.verdict != "pending":
            return
        turn = turns.get(tx.db, request.turn_id)
        asked = turns.approvals(tx.db, request.turn_id)
        if not turn or _has_had_one(turn, asked):
            return
        request = next(one for one in asked if one.verdict == "pending")  # The one on the card.
        session = sessions.of(tx.db, turn)
        place, what = card.place_of(session, turn), one_line(approval_card.subject_of(request), 80)
        entry = "question.remind" if request.is_question else "approval.remind"
        for who in approvers.able_to_answer(tx, session, turn, request)[:1]:
            note = tx.i18n(place).note(entry, who=Person(id=who), what=what)
            approval_posts.say(tx, place, request, note)
            request.has_reminder = True


def _has_had_one(turn: Turn, asked: list[Approval]) -> bool:
    """A turn that is parked again begins anew, since nothing else would tell people of it."""
    return any(one.has_reminder for one in asked if one.is_held or turn.state != "parked")
