"""A turn that others have steered speaks for all of them, and so does what follows from it."""

from bot.base.roles import Role
from bot.core.transaction import Work
from storage import turns
from storage.tables import Turn


def of(work: Work, turn: Turn) -> list[str]:
    """Those who steered it, or a turn that it follows from."""
    merged = (each.asker for each in turns.merged_into(work.db, turn.id))
    return sorted({*turn.steerers.splitlines(), *merged})


def least_role(work: Work, turn: Turn) -> Role:
    return min(Role[each.role.upper()] for each in (turn, *turns.merged_into(work.db, turn.id)))
