"""Daily limits on spend. A turn that has started is never cut short, so one can overshoot."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from msgspec.structs import replace

from bot.base.codec import decode
from bot.base.translations import Translator, money
from bot.core import alerts, posts
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link import prices
from storage import chats, spend
from storage.alerts import still_open
from storage.tables import Budget, Turn

WARN_AT = 0.8
MAX_TOKENS, MAX_COST = 10**10, 10**6
"""The most that one report counts for."""


@dataclass(frozen=True, slots=True)
class Reading:
    budget: Budget
    used: float
    is_estimate: bool = False

    def describe(self, i18n: Translator) -> str:
        unit = self.budget.unit
        used = amount(i18n, unit, self.used)
        return i18n.plain(
            "budget.reading",
            budget=i18n.plain(f"budget.{self.budget.scope}"),
            used=i18n.plain("unit.estimate", cost=used) if self.is_estimate else used,
            limit=amount(i18n, unit, self.budget.amount),
        )


def amount(i18n: Translator, unit: str, value: float) -> str:
    return money(value) if unit == "dollars" else i18n.plain("unit.tokens", count=f"{value:,.0f}")


def readings(tx: Transaction, place: Place, person: str) -> Iterator[Reading]:
    """Today's use of each budget that a person's turn in this chat counts against."""
    for budget, who, where in _applying(tx, place, person):
        days = spend.by(tx.db, "day", place.bot, since=tx.today, person=who, chat=where)
        today = days.get(tx.today, spend.Spend())
        if budget.unit == "dollars":
            yield Reading(budget, today.dollars, today.is_estimate)
        else:
            yield Reading(budget, today.tokens)


def _applying(
    tx: Transaction, place: Place, person: str
) -> list[tuple[Budget, str | None, str | None]]:
    """The budgets that apply, each with the person and the chat whose spend it limits."""
    found = {(budget.scope, budget.subject): budget for budget in spend.budgets(tx.db, place.bot)}
    group = chats.session_group(tx.db, place.bot, place.chat) if found else None
    its_chats = place.chat, *([group.born_in] if group else [])
    applying = (
        (found.get(("person", person)) or found.get(("person", "")), person, None),
        *((found.get(("chat", chat)), None, chat) for chat in its_chats),
        (found.get(("day", "")), None, None),
    )
    return [(budget, who, where) for budget, who, where in applying if budget]


def exhausted(tx: Transaction, place: Place, person: str) -> str | None:
    """Describe a budget that is used up, if there is one."""
    spent = (
        reading for reading in readings(tx, place, person) if reading.used >= reading.budget.amount
    )
    return next((reading.describe(tx.i18n(place)) for reading in spent), None)


def left(tx: Transaction, place: Place, person: str) -> dict[str, float]:
    """What is left of the tightest budget in each unit."""
    rests = ((it.budget.amount - it.used, it.budget.unit) for it in readings(tx, place, person))
    return {unit: rest for rest, unit in sorted(rests, reverse=True)}


def priced(tx: Transaction, result: link.Result) -> link.Result:
    """Complete a host's figures: add what the agent did not report, and estimate missing costs."""
    cost, given = result.cost, tx.config.price_list
    if cost is None and result.tokens:
        cost = prices.estimate(result, given)
    if more := prices.cost_of(result.unreported, result.model, given):
        cost = (cost or 0) + more
    tokens = result.tokens + sum(usage.tokens for usage in result.unreported)
    return replace(
        result,
        tokens=min(max(tokens, 0), MAX_TOKENS),
        cost=cost and min(max(cost, 0), MAX_COST),
        is_estimate=result.is_estimate or cost != result.cost,
        usage=(*result.usage, *result.unreported),
        unreported=(),
    )


def totals_with(turn: Turn, result: link.Result) -> dict[str, Any]:
    """Add a result to a turn's totals, which include spend on its behalf, such as a title."""
    return {
        "tokens": turn.tokens + result.tokens,
        "cost": turn.cost if result.cost is None else (turn.cost or 0) + result.cost,
        "is_estimate": turn.is_estimate or result.is_estimate,
    }


def warn(tx: Transaction, place: Place, person: str) -> None:
    """Warn of nearly spent budgets, once a day each, and again if the amount is changed."""
    for reading in readings(tx, place, person):
        budget, i18n = reading.budget, tx.i18n(place)
        subject = person if budget.scope == "person" else budget.subject
        if reading.used >= budget.amount:
            _alert(tx, place, person, reading, f"{place.bot} {budget.scope} {subject}".strip())
        if reading.used >= WARN_AT * budget.amount:
            once = f"budget {place.bot} {budget.scope} {subject} {budget.amount} {tx.today}"
            warning = i18n.markdown("budget.warning", reading=reading.describe(i18n))
            posts.say(tx, place, warning, once=once)


def reconsider(tx: Transaction) -> None:
    """After a budget has changed, end the alerts of those that are no longer spent."""
    for alert in still_open(tx.db):
        if alert.kind == "budget_spent" and alert.bot:
            values = decode(alert.values, dict[str, str])
            if not exhausted(tx, Place(alert.bot, values["chat"]), values["person"]):
                alerts.end(tx, alert)


def _alert(tx: Transaction, place: Place, person: str, reading: Reading, subject: str) -> None:
    midnight = tx.config.local(tx.now).replace(hour=0, minute=0, second=0) + timedelta(days=1)
    alerts.raise_alert(
        tx,
        "budget_spent",
        subject,
        bot=place.bot,
        lasts=midnight.timestamp() - tx.now,
        reading=reading.describe(tx.i18n(Place(place.bot, ""))),
        person=person,
        chat=place.chat,
    )
