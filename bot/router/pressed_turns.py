"""Finds the turn that a button of a finished card acts on, under the rules of a typed command."""

from bot.base.roles import Role
from bot.core.refusals import Refusal
from bot.router.call import Call
from storage import sessions, turns
from storage.tables import Session, Turn


def in_open_session(call: Call, turn_id: str) -> tuple[Turn, Session]:
    """The turn and its session, if the caller could have typed a command there."""
    if not (turn := turns.get(call.tx.db, turn_id)):
        raise Refusal("late_forgotten")
    session = sessions.of(call.tx.db, turn)
    # Owners get a copy of a guest's card, in another chat.
    is_here = session.chat == call.place.chat or call.role >= Role.OWNER
    if session.bot != call.place.bot or not is_here:
        raise Refusal("late_forgotten")
    if call.guest and not call.owns(session):
        raise Refusal("members_session")
    if session.state != "open":
        raise Refusal("session_closed")
    return turn, session
