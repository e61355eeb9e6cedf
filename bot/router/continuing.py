"""Continues a turn that did not finish, as a person has asked."""

from dataclasses import replace

from bot.core.refusals import Refusal
from bot.router.admission import check_request
from bot.router.call import Call
from bot.sessions import follow_ups
from storage.tables import Session, Turn


def continue_turn(call: Call, turn: Turn) -> None:
    """Raises `Refusal`."""
    session = call.tx.db.get_one(Session, turn.session_id)
    if session.state != "open":
        raise Refusal("session_closed")
    if call.guest and not call.owns(session):
        raise Refusal("members_session")
    check_request(replace(call, latest=session, message=None), turn.prompt or follow_ups.CONTINUE)
    follow_ups.continue_turn(call.tx, turn, call.sender.id)
