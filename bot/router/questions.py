"""People's answers to an agent's question: by its buttons, or by their next message."""

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.call import Call
from bot.sessions import approval_card, approvals, card, turn_grants
from connectors.model import Message
from storage import sessions, turns
from storage.tables import Approval, Turn

MAX_ANSWER = 10_000


def take_typed(call: Call, message: Message) -> str | None:
    """Take a message as the answer to a card's question, and return the outcome if it is."""
    answer, named = call.addressed.text.strip(), call.addressed.names
    if message.attachments or len(named) > 1 or not 0 < len(answer) <= MAX_ANSWER:
        return None
    asked = {
        member.seat or "": question
        for member in call.to_each(or_all=True)
        if (question := _open_question(member))
    }
    if len(asked) > 1:
        return call.refuse(Refusal("whose_question", names=", ".join(asked)))
    for question in asked.values():
        question.answers = encode([answer])
        turn_grants.on_steered(call.tx, approvals.turn_of(call.tx, question), call.sender.id)
        if approvals.decide(call.tx, question.id, "answered", call.sender.id):
            return "answer to a question"
    return None


def _open_question(call: Call) -> Approval | None:
    db, session = call.tx.db, call.open_session
    for turn in turns.unfinished(db, session.id)[:1] if session else ():
        asked = turns.approvals(db, turn.id) if turn.state in ("waiting", "parked") else []
        shown = next((approval for approval in asked if approval.verdict == "pending"), None)
        if shown and shown.is_question and _may_answer(call, turn):
            return shown
    return None


def choose(call: Call, question_id: str, choice: str) -> None:
    """Answer a question by button. `choice` is an option's number, or `done` after ticking."""
    tx = call.tx
    question = tx.db.get(Approval, question_id)
    if not question or question.verdict != "pending":
        raise late_presses.on_request(call, question)
    turn = approvals.turn_of(tx, question)
    if not _may_answer(call, turn):
        raise Refusal("not_your_question")
    options, chosen = approval_card.options_of(question), set(approval_card.answers_of(question))
    if choice != "done":
        chosen ^= {options[int(choice)]}
    question.answers = encode([option for option in options if option in chosen])
    if chosen and (choice == "done" or not question.is_multiple):
        approvals.decide(tx, question.id, "answered", call.sender.id)
    else:
        card.draw(tx, turn)


def _may_answer(call: Call, turn: Turn) -> bool:
    """Whether the caller may answer. A guest must not steer a turn with more rights."""
    is_own = call.owns(sessions.of(call.tx.db, turn))
    return not call.sender.is_bot and (call.role >= Role.MEMBER or is_own)
