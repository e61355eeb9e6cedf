"""People's answers to an agent's question: by its buttons, or by a message."""

import re

from bot.base.codec import encode
from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.call import Call
from bot.sessions import approval_card, approvals, card, turn_grants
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
    asked = {
        member.seat or "": question
        for member in call.to_each(or_all=True)
        if (question := _open_question(member, is_marked=bool(mark)))
    }
    if len(asked) > 1:
        return call.refuse(Refusal("whose_question", names=", ".join(asked)))
    for question in asked.values():
        question.answers = encode([answer])
        turn_grants.on_steered(call.tx, approvals.turn_of(call.tx, question), call.sender.id)
        if approvals.decide(call.tx, question.id, "answered", call.sender.id):
            return "answer to a question"
    return None


def _open_question(call: Call, *, is_marked: bool) -> Approval | None:
    """The question that a message answers. Only a parked turn's card asks for the mark."""
    if not (session := call.open_session):
        return None
    line = turns.unfinished(call.tx.db, session.id)
    halted = [turn for turn in line if turn.state in ("waiting", "parked")]
    for turn in reversed(halted) if is_marked else halted:
        shown = approval_card.shown(turns.approvals(call.tx.db, turn.id))
        is_open = shown and shown.is_question and _may_answer(call, turn)
        if is_open and (is_marked or _takes_any_message(call, session, turn)):
            return shown
    return None


def _takes_any_message(call: Call, session: Session, turn: Turn) -> bool:
    """A parked turn may wait for days, so it does only at first, and in a thread of its own."""
    if turn.state != "parked":
        return True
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
