"""Turns that may write in one folder take turns."""

from bot.core.transaction import Work
from bot.sessions import host_commands
from storage import slots, turns
from storage.slots import Claimant
from storage.tables import Session


def holder(work: Work, claimant: Claimant, working: list[Claimant]) -> Claimant | None:
    """The turn that has the folder which this one needs."""
    for other in slots.sharing(claimant.folder, claimant.session, working):
        if claimant.is_exclusive or other.is_exclusive:
            return other
        if _take_turns(work, claimant, other) and _writes(work, claimant) and _writes(work, other):
            return other
    return None


def may_collide(work: Work, session: Session) -> bool:
    """Whether another session is at work in the same folder, and takes no turns with this one."""
    sharing = slots.sharing(session.folder, session.id, slots.working(work.db))
    return any(not _take_turns(work, session, each) for each in sharing)


def _take_turns(work: Work, *pair: Claimant | Session) -> bool:
    """Members of teams always do. Others do unless today's bot.yaml says `exclusive: false`."""
    config = work.config
    sections = (config.workspaces.get(each.workspace or "", config.repos) for each in pair)
    return all(each.seat for each in pair) or any(each.exclusive is not False for each in sections)


def _writes(work: Work, claimant: Claimant) -> bool:
    turn = turns.numbered(work.db, claimant.seq)
    return (turn.mode or host_commands.mode_for(work, turn)) != "read"
