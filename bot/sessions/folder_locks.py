"""Turns that may write in one folder take turns."""

from bot.core.transaction import Transaction
from bot.sessions import session_config
from storage import slots, turns
from storage.slots import Claimant
from storage.tables import Session


def holder(tx: Transaction, claimant: Claimant, working: list[Claimant]) -> Claimant | None:
    """The turn that has the folder which this one needs."""
    for other in slots.sharing(claimant.folder, claimant.session, working):
        if claimant.is_exclusive or other.is_exclusive:
            return other
        if _take_turns(tx, claimant, other) and _writes(tx, claimant) and _writes(tx, other):
            return other
    return None


def may_collide(tx: Transaction, session: Session) -> bool:
    """Whether another session is at work in the same folder, and takes no turns with this one."""
    sharing = slots.sharing(session.folder, session.id, slots.working(tx.db))
    return any(not _take_turns(tx, session, claimant) for claimant in sharing)


def _take_turns(tx: Transaction, *pair: Claimant | Session) -> bool:
    """Members of teams always do. Others do unless today's bot.yaml says `exclusive: false`."""
    config = tx.config
    sections = (config.workspaces.get(side.workspace or "", config.repos) for side in pair)
    return all(side.seat for side in pair) or any(
        section.exclusive is not False for section in sections
    )


def _writes(tx: Transaction, claimant: Claimant) -> bool:
    turn = turns.numbered(tx.db, claimant.seq)
    return (turn.mode or session_config.mode_for(tx, turn)) != "read"
