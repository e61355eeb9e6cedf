"""Who has steered a turn. It acts for all of them, and so does any turn that follows from it."""

from bot.base.roles import Role
from bot.core.transaction import Transaction
from storage import turns
from storage.tables import Turn


def of(tx: Transaction, turn: Turn) -> list[str]:
    """The people who steered this turn, or a turn that it follows from."""
    merged = (part.asker for part in turns.merged_into(tx.db, turn.id))
    return sorted({*turn.steerers.splitlines(), *merged})


def least_role(tx: Transaction, turn: Turn) -> Role:
    return min(Role[part.role.upper()] for part in (turn, *turns.merged_into(tx.db, turn.id)))
