"""Reads stored turns as what was asked and what was answered, away from the writer."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.base.codec import decode
from bot.base.masking import Mask, without_links
from bot.core.transaction import Transaction
from bot.link.messages import Result
from connectors.worker import Worker
from storage import turn_index
from storage.tables import Turn
from storage.turn_index import Scope

BATCH_SIZE = 200_000
"""A batch of turns ends at about this many characters."""

WORKER = Worker("history")


@dataclass(frozen=True, slots=True)
class Exchange:
    """A turn's texts. They are masked first, so no query finds a secret and no excerpt cuts one."""

    turn: Turn
    request: str
    answer: str


def of(turn: Turn, mask: Mask, whole_answer: str | None = None) -> Exchange:
    answer = whole_answer or decode(turn.result or b"{}", Result).text
    return Exchange(turn, without_links(mask.text(turn.prompt)), without_links(mask.text(answer)))


def size_of(turn: Turn) -> int:
    return len(turn.prompt) + len(turn.result or b"")


def load(scope: Scope, seqs: Sequence[int], tx: Transaction) -> tuple[list[Turn], Sequence[int]]:
    """Load a batch from the start of `seqs`. Returns it, and the numbers that are left."""
    batch, room = [], BATCH_SIZE
    for taken, seq in enumerate(seqs, 1):
        if turn := turn_index.turn_in(tx.db, scope, seq):
            batch.append(turn)
            room -= size_of(turn)
        if room <= 0 or tx.is_long:
            return batch, seqs[taken:]
    return batch, ()
