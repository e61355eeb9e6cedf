"""Finds the turns that match a query best.

The database only says which turns have a term. The ranking is ours, so both give the same results.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from bot.base.masking import Mask
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.history_search import exchanges, indexing, terms
from bot.features.history_search.terms import Term
from storage import turn_index
from storage.tables import Turn
from storage.turn_index import Scope

MAX_TERMS = 64
MAX_READ, MAX_READ_SIZE = 100, 2_000_000
"""How many turns are read to be ranked, and how many characters."""
EXCERPT, LEAD_IN = 300, 60

_USUAL_LENGTH = 2000
_K1, _B = 1.2, 0.75
"""The usual constants of BM25."""


@dataclass(frozen=True, slots=True)
class Match:
    turn: Turn
    request: str
    answer: str
    """This and `request` are excerpts."""
    rank: tuple[float, bool, float, int]
    """The weight of the terms that it has, whether it has the query as typed, BM25, and `seq`."""


@dataclass(frozen=True, slots=True)
class Found:
    matches: list[Match]
    total: int
    is_partial: bool
    """No turn has all of the terms, so the matches have some."""
    unindexed: int


async def search(gateway: Gateway, scope: Scope, query: str, limit: int) -> Found:
    visible, unindexed = await indexing.catch_up(gateway, scope)
    having = {
        term: visible & await gateway.transact(partial(_look_up, terms.digest(scope.chat, term)))
        for term in (await exchanges.WORKER.run(terms.in_query, query))[:MAX_TERMS]
    }
    weights = {term: math.log(1 + len(visible) / (1 + len(seqs))) for term, seqs in having.items()}
    candidates, is_partial = await exchanges.WORKER.run(_candidates, having, weights)
    left: Sequence[int] = candidates[:MAX_READ]
    matches: list[Match] = []
    room = MAX_READ_SIZE
    while left and (room > 0 or len(matches) < limit):
        batch, left = await gateway.transact(partial(exchanges.load, scope, left))
        matches += await exchanges.WORKER.run(_matches, batch, gateway.config.mask, query, weights)
        room -= sum(map(exchanges.size_of, batch))
    matches.sort(key=lambda match: match.rank, reverse=True)
    return Found(matches[:limit], len(candidates), is_partial, unindexed)


def _look_up(digest: str, tx: Transaction) -> set[int]:
    return turn_index.turns_with(tx.db, digest)


def _candidates(
    having: Mapping[str, set[int]], weights: Mapping[str, float]
) -> tuple[list[int], bool]:
    """The turns with all terms, latest first. Or else True, and those with the rarest first."""
    if having and (with_all := set.intersection(*having.values())):
        return sorted(with_all, reverse=True), False
    scores: dict[int, float] = {}
    for term, seqs in having.items():
        for seq in seqs:
            scores[seq] = scores.get(seq, 0) + weights[term]
    return sorted(scores, key=lambda seq: (scores[seq], seq), reverse=True), True


def _matches(
    batch: list[Turn], mask: Mask, query: str, weights: Mapping[str, float]
) -> list[Match]:
    matches, typed = [], query.strip(" \"'`“”").casefold()
    for turn in batch:
        said = exchanges.of(turn, mask)
        asked, answered = (
            [term for term in terms.in_text(text) if term.text in weights]
            for text in (said.request, said.answer)
        )
        if not (counts := Counter(term.text for term in (*asked, *answered))):
            continue  # Two terms share a digest, or the word has become a secret since.
        whole = f"{said.request}\n{said.answer}"
        damping = _K1 * (1 - _B + _B * len(whole) / _USUAL_LENGTH)
        score = math.fsum(weights[term] * n / (n + damping) for term, n in counts.items())
        rank = math.fsum(map(weights.__getitem__, counts)), typed in whole.casefold(), score
        request = _excerpt(said.request, asked, weights)
        answer = _excerpt(said.answer, answered, weights)
        matches.append(Match(turn, request, answer, (*rank, turn.seq)))
    return matches


def _excerpt(text: str, hits: list[Term], weights: Mapping[str, float]) -> str:
    """The first of the passages whose terms weigh most, or else the text's beginning."""
    hits = sorted(hits, key=lambda hit: hit.start)
    best, best_weight, first = 0, 0.0, 0
    inside = Counter[str]()
    for hit in hits:
        inside[hit.text] += 1
        while hit.start - hits[first].start > EXCERPT - 2 * LEAD_IN:
            inside[hits[first].text] -= 1
            first += 1
        if (weight := math.fsum(weights[term] for term in +inside)) > best_weight:
            best, best_weight = hits[first].start, weight
    start = max(min(best - LEAD_IN, len(text) - EXCERPT), 0)
    end = start + EXCERPT
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
