"""Who has steered a turn. It acts for all of them, and so does any turn that follows from it."""

from bot.base.roles import Role
from bot.core.transaction import Transaction
from storage import turns
from storage.tables import Turn
from storage.tables.askers import Asker, AskerKind


def of(tx: Transaction, turn: Turn) -> list[str]:
    """The people who steered this turn, or a turn that it follows from.

    The reason for a denial steers it too, as the agent acts on those words.
    """
    merged = (part.asker for part in turns.merged_into(tx.db, turn.id))
    denials = (one.decided_by for one in turns.approvals(tx.db, turn.id) if one.reason)
    people = (who for who in denials if who and Asker.of_id(who).kind is AskerKind.PERSON)
    return sorted({*turn.steerers.splitlines(), *merged, *people})


def least_role(tx: Transaction, turn: Turn) -> Role:
    return min(Role[part.role.upper()] for part in (turn, *turns.merged_into(tx.db, turn.id)))
