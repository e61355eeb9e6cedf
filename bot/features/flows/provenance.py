"""Whether the work on a branch may be checked and merged outside the sandbox.

A name proves nothing, since work can be fetched, pushed or picked under any other. So only what is
read from the checkout of an owner's own session is known to be an owner's.
"""

from bot.core.transaction import Transaction
from bot.sessions import audience, confinement
from storage import marks, turns
from storage.tables import Session


def is_trusted(tx: Transaction, session: str | None) -> bool:
    """`session` is the one whose checkout the work is read from, if there is one."""
    source = tx.db.get(Session, session) if session else None
    if source and source.sandbox:
        return False
    return not _has_confined_people(tx) or bool(source and _is_owners(tx, source))


def _is_owners(tx: Transaction, session: Session) -> bool:
    return not any(map(confinement.involves_others, turns.of_session(tx.db, session.id)))


def _has_confined_people(tx: Transaction) -> bool:
    """Whether any session was ever confined, or anyone who can use the bot would be."""
    for_others = any(audience.goes_beyond_owners(tx, bot) for bot in tx.config.all_bots)
    return bool(marks.get(tx.db, marks.CONFINED)) or any(
        agent.is_confined(for_others=for_others and not agent.hears_only_owners)
        for agent in tx.config.agents.values()
    )
