"""A turn that others have steered speaks for all of them, and so does what follows from it."""

from bot.base.roles import Role
from bot.core.transaction import Transaction
from storage import turns
from storage.tables import Turn


def of(tx: Transaction, turn: Turn) -> list[str]:
    """Those who steered it, or a turn that it follows from."""
    merged = (other.asker for other in turns.merged_into(tx.db, turn.id))
    return sorted({*turn.steerers.splitlines(), *merged})


def least_role(tx: Transaction, turn: Turn) -> Role:
    return min(Role[other.role.upper()] for other in (turn, *turns.merged_into(tx.db, turn.id)))
