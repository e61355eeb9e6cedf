"""Indexes a chat's turns when it is searched, so that neither a start nor a turn pays for it."""

import time
from collections.abc import Sequence
from functools import partial

from bot.base.masking import Mask
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.history_search import exchanges, terms
from storage import turn_index
from storage.tables import Turn
from storage.turn_index import IndexRow, Scope

PATIENCE = 15.0
"""Seconds that one search, or one run of the job that goes on after it, spends on indexing."""
BATCH_TERMS = 3000
"""The database sorts most of the terms in as it commits, so time alone cannot bound a batch."""


async def catch_up(gateway: Gateway, scope: Scope) -> tuple[set[int], int]:
    """Index what is new, latest first. Returns the scope's turns, and how many of them are left."""
    until = time.monotonic() + PATIENCE
    listed = await gateway.transact(lambda tx: turn_index.listing(tx.db, scope))
    left: Sequence[int] = sorted((seq for seq in listed if not listed[seq]), reverse=True)
    while left:
        batch, left = await gateway.transact(partial(exchanges.load, scope, left))
        rows = await exchanges.WORKER.run(_rows, scope, batch, gateway.config.mask)
        while rows:
            rows = await gateway.transact(partial(_store, rows))
        if time.monotonic() >= until:
            break
    return set(listed), len(left)


def _rows(scope: Scope, batch: list[Turn], mask: Mask) -> list[IndexRow]:
    rows: list[IndexRow] = []
    for turn in batch:
        said = exchanges.of(turn, mask)
        found = {term.text for term in terms.in_text(f"{said.request}\n{said.answer}")}
        # Sorted, so that two searches which index one turn at once store the same rows.
        rows += turn_index.rows_of(turn, sorted(terms.digest(scope.chat, term) for term in found))
    return rows


def _store(rows: list[IndexRow], tx: Transaction) -> list[IndexRow]:
    """Store the first of these rows, and return the others."""
    room = BATCH_TERMS
    for stored, row in enumerate(rows, 1):
        turn_index.store(tx.db, row)
        if (room := room - len(row.terms)) <= 0 or tx.is_long:
            return rows[stored:]
    return []
