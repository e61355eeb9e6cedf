"""Hands a session to its agent's `fallback` when the agent has reached its usage limit."""

from bot.core import posts
from bot.core.transaction import Transaction
from bot.sessions import card, follow_ups, lifecycle, recap, session_config
from storage.tables import Session, Turn
from storage.tables.askers import Origin

_TAKING_OVER = (
    "You are taking over from another agent, which reached its usage limit during the request "
    "above. It may have done part of it: look before you repeat anything."
)


def successor(tx: Transaction, session: Session, turn: Turn) -> str | None:
    """The agent that takes over if this turn meets a usage limit."""
    agent = session_config.agent_of(tx.config, session)
    # One step only: two agents that name each other would pass a turn back and forth.
    is_possible = turn.origin is not Origin.FALLBACK and session.state == "open"
    return agent.fallback if agent and is_possible else None


def take_over(tx: Transaction, failed: Turn) -> None:
    session = tx.db.get_one(Session, failed.session_id)
    if not (name := successor(tx, session, failed)):
        return
    place, names = card.place_of(session, failed), {"old": session.agent, "new": name}
    lifecycle.set_agent(tx, session, name)
    posts.say(tx, place, tx.i18n(place).markdown("turn.fallback", **names))
    follow_ups.add(tx, failed, Origin.FALLBACK, _TAKING_OVER + recap.of(tx, session))
