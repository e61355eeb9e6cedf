"""The usage page. It sums a few turns at a time, so that the writer is never held up."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, astuple, dataclass
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from aiohttp import web

from bot.core.transaction import Transaction
from bot.features.console import exports
from bot.features.console.views import Json, View, person
from storage import console

MAX_DAYS = 366
MAX_ROWS = 100
HEADINGS = (
    "day",
    "bot",
    "person",
    "name",
    "agent",
    "turns",
    "tokens",
    "cost_usd",
    "priced_turns",
    "estimated_turns",
)


class _Group(NamedTuple):
    day: str
    bot: str
    person: str
    agent: str


@dataclass(slots=True)
class _Sum:
    turns: int = 0
    tokens: int = 0
    cost: float = 0
    priced_turns: int = 0
    """The turns whose cost is known or estimated."""
    estimated_turns: int = 0

    def add(self, turns: int, tokens: int, cost: float | None, priced: int, estimated: int) -> None:
        self.turns += turns
        self.tokens += int(tokens)
        self.cost += cost or 0
        self.priced_turns += priced
        self.estimated_turns += estimated


async def usage(view: View) -> Json:
    days, sums = await _collect(view)
    by_day = _by(sums, lambda group: group.day)
    people = _largest(_by(sums, lambda group: (group.bot, group.person)))

    def named(tx: Transaction) -> list[Json]:
        return [{"bot": bot, "person": person(tx, bot, who), **n} for (bot, who), n in people]

    return {
        "total": asdict(_by(sums, lambda group: None)[None]),
        "days": [{"day": day, **asdict(by_day[day])} for day in days],
        "people": await view.read(named),
        "agents": [{"agent": a, **n} for a, n in _largest(_by(sums, lambda group: group.agent))],
    }


async def spreadsheet(view: View) -> web.Response:
    _, sums = await _collect(view)
    everyone = list({(group.bot, group.person) for group in sums})
    names: dict[tuple[str, str], str] = {}

    def name(some: list[tuple[str, str]], tx: Transaction) -> dict[tuple[str, str], str]:
        return {who: (person(tx, *who) or {}).get("name", "") for who in some}

    for start in range(0, len(everyone), MAX_ROWS):
        names |= await view.read(partial(name, everyone[start : start + MAX_ROWS]))
    rows = (
        (
            *(day, bot, who, names[bot, who], agent),
            *(n.turns, n.tokens, round(n.cost, 6) if n.priced_turns else ""),
            *(n.priced_turns, n.estimated_turns),
        )
        for (day, bot, who, agent), n in sorted(sums.items())
    )
    body = exports.spreadsheet([HEADINGS, *rows])
    return web.Response(body=body, content_type="text/csv", charset="utf-8")


async def _collect(view: View) -> tuple[list[str], dict[_Group, _Sum]]:
    count = view.number("days", 30, least=1, most=MAX_DAYS)
    today = date.fromisoformat(await view.read(lambda tx: tx.today))
    days = [(today - timedelta(days=back)).isoformat() for back in range(count)][::-1]
    sums: dict[_Group, _Sum] = defaultdict(_Sum)

    def some(first: int, tx: Transaction) -> tuple[list[Any], int | None]:
        return console.spend_from(tx.db, view.visitor.bot, first)

    seq = await view.read(lambda tx: console.first_turn_since(tx.db, days[0]))
    while seq is not None:
        rows, seq = await view.read(partial(some, seq))
        for row in rows:
            if days[0] <= row.day <= days[-1]:
                sums[_Group(*row[:4])].add(*row[4:])
    return days, sums


def _by(sums: dict[_Group, _Sum], key: Callable[[_Group], Any]) -> dict[Any, _Sum]:
    totals: dict[Any, _Sum] = defaultdict(_Sum)
    for group, total in sums.items():
        totals[key(group)].add(*astuple(total))
    return totals


def _largest(totals: dict[Any, _Sum]) -> list[tuple[Any, Json]]:
    ranked = sorted(
        totals.items(), key=lambda item: (-item[1].cost, -item[1].tokens, -item[1].turns)
    )
    return [(name, asdict(entry)) for name, entry in ranked[:MAX_ROWS]]
