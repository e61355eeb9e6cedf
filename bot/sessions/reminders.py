"""Mentions someone who can answer a waiting request, once in a turn."""

from bot.base.translations import one_line
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.transaction import Transaction
from bot.sessions import approval_card, approval_posts, approvers, card
from connectors.card import Note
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
        if not turn or any(one.has_reminder for one in asked):
            return
        request = approval_card.shown(asked) or request
        entry = "question.remind" if request.is_question else "approval.remind"
        if note := _mention(tx, turn, request, entry):
            approval_posts.say(tx, card.place_of(sessions.of(tx.db, turn), turn), request, note)
            request.has_reminder = True


def tell_of_expiry(tx: Transaction, turn: Turn, request: Approval) -> None:
    """Say that nobody answered, if the turn's reminder had gone with an earlier request."""
    reminded = (one for one in turns.approvals(tx.db, turn.id) if one.has_reminder)
    was_spent = any(one.verdict not in ("pending", "expired") for one in reminded)
    if was_spent and (note := _mention(tx, turn, request, "approval.missed")):
        place = card.place_of(sessions.of(tx.db, turn), turn)
        posts.say(tx, place, note, once=f"missed {turn.id}")


def _mention(tx: Transaction, turn: Turn, request: Approval, entry: str) -> Note | None:
    """A note about a request for the person who is best able to answer it, if there is one."""
    session = sessions.of(tx.db, turn)
    if not (able := approvers.able_to_answer(tx, session, turn, request)):
        return None
    what = one_line(approval_card.subject_of(request), 80)
    return tx.i18n(card.place_of(session, turn)).note(entry, who=Person(id=able[0]), what=what)
