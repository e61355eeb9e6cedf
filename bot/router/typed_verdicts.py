"""Takes a typed `allow` or `deny` as a press of that button.

A button names its request, and a word does not. So the word counts only for a request that was on
the card when it was written.
"""

import asyncio
from contextlib import suppress
from dataclasses import replace
from functools import partial

from bot.base.roles import Role
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.router import cards_in_view, lateness, verdict_words, verdicts
from bot.router.call import Call
from bot.router.verdict_words import Typed
from bot.sessions import approval_card, approvals
from connectors.model import Message
from storage import sessions, turns
from storage.outbox import Revision
from storage.tables import Approval, Turn
from storage.tables.askers import Asker, AskerKind

READING_TIME = 1.0
"""Seconds. Whoever writes sooner after someone else's verdict was answering the same request."""
RECENT = 60.0
"""Seconds after a turn's end in which a word may still be meant for that turn's request."""
AWAIT_RECEIPT = 2.0
"""Seconds. A platform may show an edit, and pass on a reply to it, before it has confirmed it."""


def take(call: Call, message: Message) -> str | None:
    """Take a message as a verdict, and return the outcome if it is one."""
    if message.sender.is_bot or message.attachments:
        return None
    if not (typed := verdict_words.read(call.addressed.text)):
        return None
    written_at = lateness.written_since(call, message)
    nearby = turns.going_on(call.tx.db, call.place.bot, since=written_at - RECENT)
    here = [turn for turn in nearby if cards_in_view.is_in_view(call, turn)]
    shown = [request for turn in here if (request := _shown_by(call.tx, turn))]
    if requests := [request for request in shown if not request.is_question]:
        if len(requests) > 1 or any(_competes(call, turn, requests[0]) for turn in here):
            return call.refuse(Refusal("which_request"))
        return call.attempt(partial(_answer, call, message, typed, requests[0]))
    if any(question.asked_at <= written_at for question in shown):
        return None
    here = [turn for turn in here if (turn.ended_at or written_at) >= written_at]
    # A reason that comes after the press of Deny is still worth telling the agent.
    if not typed.reason and any(_has_asked(call.tx, turn) for turn in here):
        return call.refuse(Refusal("nothing_waits"))
    if call.is_top_level and not here and any(_waits_in_chat(call, turn) for turn in nearby):
        return call.refuse(Refusal("waits_in_thread"))
    return None


def _competes(call: Call, turn: Turn, request: Approval) -> bool:
    """Whether a word could be meant for another turn's card than that of the request.

    That card may show a question, or a newer request that someone else was quicker to decide.
    """
    if turn.id == request.turn_id:
        return False
    asked = turns.approvals(call.tx.db, turn.id)
    newer = (one for one in approval_card.decided(asked) if one.asked_at > request.asked_at)
    return turn.state == "waiting" or any(_is_by_another(call, one) for one in newer)


def _is_by_another(call: Call, decided: Approval) -> bool:
    return not _is_by_policy(decided) and decided.decided_by != call.sender.id


def _is_by_policy(decided: Approval) -> bool:
    return Asker.of_id(decided.decided_by or "").kind is AskerKind.PLUGIN


def _waits_in_chat(call: Call, turn: Turn) -> bool:
    is_in_chat = sessions.of(call.tx.db, turn).chat == call.place.chat
    return is_in_chat and bool(_shown_by(call.tx, turn))


def _shown_by(tx: Transaction, turn: Turn) -> Approval | None:
    return approval_card.shown(turns.approvals(tx.db, turn.id))


def _has_asked(tx: Transaction, turn: Turn) -> bool:
    return any(one.body and not one.is_question for one in turns.approvals(tx.db, turn.id))


def _answer(
    call: Call, message: Message, typed: Typed, request: Approval, *, may_wait: bool = True
) -> str:
    if request.verdict != "pending":
        raise Refusal("nothing_waits")
    call.require(Role.MEMBER)
    turn = approvals.turn_of(call.tx, request)
    verdicts.check(call, turn, request, typed.verdict, typed.reason)
    row, written_at = cards_in_view.card_of(call, turn), lateness.written_since(call, message)
    if row and (shown_at := _shown_since(row, request)):
        if written_at < shown_at + _reading_time(call, turn):
            raise Refusal("request_unseen")
        verdicts.give(call, request.id, typed.verdict, typed.reason)
        return f"typed verdict: {typed.verdict}"
    if not (row and may_wait):
        raise Refusal("request_unseen")
    job = AwaitCard(call.place.bot, row.key, request.id, message, call.received_at)
    schedule(call.tx, job, call.requester, holds=True)
    return "typed verdict: waits for its card"


def _shown_since(row: Revision, request: Approval) -> float | None:
    if row.shown_action is None and row.state == "live":  # Sent before such times were stored.
        return request.asked_at
    return row.shown_at if row.shown_action == approval_card.first_action(request) else None


def _reading_time(call: Call, turn: Turn) -> float:
    decided = approval_card.decided(turns.approvals(call.tx.db, turn.id))
    last = [one for one in decided if not _is_by_policy(one)][-1:]
    return READING_TIME if any(_is_by_another(call, one) for one in last) else 0


class AwaitCard(Job, frozen=True, tag="await_card"):
    """Judges a typed verdict once it is known since when its card has shown the request."""

    bot: str
    row: str
    approval: str
    message: Message
    received_at: float | None

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if sender := gateway.senders.get(self.bot):
            with suppress(TimeoutError):
                async with asyncio.timeout(AWAIT_RECEIPT):
                    await sender.settled(self.row)
        return self.end

    def end(self, tx: Transaction) -> None:
        if self.bot in tx.bots and (request := tx.db.get(Approval, self.approval)):
            call = replace(Call.of(tx, self.bot, self.message), received_at=self.received_at)
            if typed := verdict_words.read(call.addressed.text):
                call.attempt(partial(_answer, call, self.message, typed, request, may_wait=False))
