"""Stores a turn's tool steps as its host reports them."""

from collections.abc import Sequence

from bot.base.masking import ELLIPSIS
from bot.core.transaction import Transaction
from bot.link.messages import StepRecord
from storage.tables import Turn
from storage.tables.console import TurnStep


def keep(tx: Transaction, turn: Turn, steps: Sequence[StepRecord]) -> None:
    for step in steps:
        output = f"{step.output}\n{ELLIPSIS}{step.output_end}" if step.output_end else step.output
        tx.db.merge(
            TurnStep(
                turn_id=turn.id,
                number=step.number,
                title=step.title,
                state=step.state,
                output=output,
            )
        )
