"""Lets only one turn at a time write in a folder."""

from bot.core.transaction import Transaction
from bot.sessions import session_config
from storage import slots, turns
from storage.slots import QueueEntry
from storage.tables import Session


def holder(tx: Transaction, entry: QueueEntry, working: list[QueueEntry]) -> QueueEntry | None:
    """The running turn that holds the folder which this one needs, if any."""
    for other in slots.sharing(entry.folder, entry.session, working):
        if entry.is_exclusive or other.is_exclusive:
            return other
        if _take_turns(tx, entry, other) and _writes(tx, entry) and _writes(tx, other):
            return other
    return None


def may_collide(tx: Transaction, session: Session) -> bool:
    """Whether another session is at work in the same folder, and takes no turns with this one."""
    sharing = slots.sharing(session.folder, session.id, slots.working(tx.db))
    return any(not _take_turns(tx, session, entry) for entry in sharing)


def _take_turns(tx: Transaction, *pair: QueueEntry | Session) -> bool:
    """Whether two sessions take turns: always in teams, otherwise unless `exclusive: false`."""
    config = tx.config
    sections = (config.workspaces.get(side.workspace or "", config.repos) for side in pair)
    return all(side.seat for side in pair) or any(
        section.exclusive is not False for section in sections
    )


def _writes(tx: Transaction, entry: QueueEntry) -> bool:
    turn = turns.numbered(tx.db, entry.seq)
    return (turn.mode or session_config.mode_for(tx, turn)) != "read"
