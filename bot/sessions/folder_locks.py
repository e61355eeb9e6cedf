"""Lets only one turn at a time write in a folder."""

from bot.config.model import Config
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


def excludes(tx: Transaction, writer: Session, other: QueueEntry | Session) -> bool:
    """Whether a command that is no turn must not run beside this turn, or another such command."""
    if writer.id == (other.session if isinstance(other, QueueEntry) else other.id):
        return True
    if not writer.folder or writer.folder != other.folder:
        return False
    if writer.is_exclusive or other.is_exclusive:
        return True
    return _take_turns(tx, writer, other) and (isinstance(other, Session) or _writes(tx, other))


def may_collide(tx: Transaction, session: Session) -> bool:
    """Whether another session is at work in the same folder, and takes no turns with this one."""
    sharing = slots.sharing(session.folder, session.id, slots.working(tx.db))
    return any(not _take_turns(tx, session, entry) for entry in sharing)


def _take_turns(tx: Transaction, one: QueueEntry | Session, other: QueueEntry | Session) -> bool:
    """Whether two sessions take turns: always in teams, otherwise unless `exclusive: false`."""
    if one.seat and other.seat:
        return True
    return _is_exclusive(tx.config, one.workspace) or _is_exclusive(tx.config, other.workspace)


def _is_exclusive(config: Config, workspace: str | None) -> bool:
    return config.workspaces.get(workspace or "", config.repos).exclusive is not False


def _writes(tx: Transaction, entry: QueueEntry) -> bool:
    turn = turns.numbered(tx.db, entry.seq)
    return (turn.mode or session_config.mode_for(tx, turn)) != "read"
