"""People's answers to an agent's question: by its buttons, or by a message."""

import re

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.router import cards_in_view, late_presses
from bot.router.call import Call
from bot.sessions import approval_card, approvals, card, confinement, turn_grants
from connectors.model import Message
from storage import sessions, turns
from storage.tables import Approval, Session, Turn

MAX_ANSWER = 10_000
_MARK = re.compile(r"(answer|回答)\s*[:：]\s*(?=\S)", re.IGNORECASE)
"""Begins a message that is meant as an answer, where it would otherwise be a request or talk."""


def take_typed(call: Call, message: Message, *, is_talk: bool) -> str | None:
    """Take a message as the answer to a card's question, and return the outcome if it is."""
    text, named = call.addressed.text.strip(), call.addressed.names
    mark = _MARK.match(text)
    answer = text[mark.end() :] if mark else text
    is_fit = 0 < len(answer) <= MAX_ANSWER and not message.attachments
    if not is_fit or len(named) > 1 or (is_talk and not mark):
        return None
    parked = _parked_questions(call) if mark else []
    if len(parked) > 1:
        return call.refuse(Refusal("which_request"))
    asked = {
        member.seat or "": question
        for member in call.to_each(or_all=True)
        if (question := _open_question(member))
    }
    if len(asked) > 1 and not parked:
        return call.refuse(Refusal("whose_question", names=", ".join(asked)))
    for question in parked or asked.values():
        question.answers = encode([answer])
        turn_grants.on_steered(call.tx, approvals.turn_of(call.tx, question), call.sender.id)
        if approvals.decide(call.tx, question.id, "answered", call.sender.id):
            return "answer to a question"
    return None


def _parked_questions(call: Call) -> list[Approval]:
    """The questions whose cards, here, ask for a marked answer."""
    nearby = turns.going_on(call.tx.db, call.place.bot, since=call.tx.now)
    here = (one for one in nearby if one.state == "parked" and cards_in_view.is_in_view(call, one))
    return [question for turn in here if (question := _question_of(call, turn))]


def _open_question(call: Call) -> Approval | None:
    """The question that the next message to the caller's session answers."""
    if not (session := call.open_session):
        return None
    first = turns.unfinished(call.tx.db, session.id)[:1]
    is_open = first and _takes_any_message(call, session, first[0])
    return _question_of(call, first[0]) if is_open else None


def _question_of(call: Call, turn: Turn) -> Approval | None:
    shown = approval_card.shown(turns.approvals(call.tx.db, turn.id))
    return shown if shown and shown.is_question and _may_answer(call, turn) else None


def _takes_any_message(call: Call, session: Session, turn: Turn) -> bool:
    """A parked turn may wait for days, so it does only at first, and in a thread of its own."""
    if turn.state != "parked":
        return turn.state == "waiting"
    is_recent = call.tx.now < (turn.parked_at or 0) + call.tx.config.approvals.deny_after
    return bool(is_recent and session.thread and not turns.has_messages(call.tx.db, session.id))


def choose(call: Call, question_id: str, choice: str) -> None:
    """Answer a question by button. `choice` is an option's number, or `done` after ticking."""
    tx = call.tx
    question = tx.db.get(Approval, question_id)
    if not question or question.verdict != "pending":
        raise late_presses.on_request(call, question)
    turn = approvals.turn_of(tx, question)
    if not _may_answer(call, turn):
        raise Refusal("not_your_question" if call.role < Role.MEMBER else "unconfined_turn")
    options, chosen = approval_card.options_of(question), set(approval_card.answers_of(question))
    if choice != "done":
        chosen ^= {options[int(choice)]}
    question.answers = encode([option for option in options if option in chosen])
    if chosen and (choice == "done" or not question.is_multiple):
        approvals.decide(tx, question.id, "answered", call.sender.id)
    else:
        card.draw(tx, turn)


def _may_answer(call: Call, turn: Turn) -> bool:
    """Whether the caller may answer. Nobody may steer a turn with more rights."""
    session = sessions.of(call.tx.db, turn)
    if call.sender.is_bot or confinement.keeps_out(
        call.tx, session, turn, call.sender.id, call.role
    ):
        return False
    return call.role >= Role.MEMBER or call.owns(session)
