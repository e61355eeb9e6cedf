"""Commands about tokens and money."""

import re
from datetime import date, timedelta
from typing import Annotated, Literal

from bot.base.roles import Role
from bot.base.translations import Markdown, Translator, bullets, code
from bot.core.commands import Category, Changes, Reply, command
from bot.router.arguments import BadArguments, Rest, take_person
from bot.router.call import Call
from bot.sessions import budgets
from connectors.markdown import literal
from storage import spend
from storage.tables import Budget

DAYS = 7
MAX_ROWS = 20

_NUMBER = r"(\d[\d,]*(?:\.\d+)?)"
_DOLLARS = re.compile(rf"\$ *{_NUMBER}|{_NUMBER} *(?:\$|usd|dollars?)")
_TOKENS = re.compile(rf"{_NUMBER} *([km]?) *tokens?")
_USAGE = "[@PERSON|everyone|chat|day  $5|2m tokens|off]"


@command("usage", Category.PEOPLE, role=Role.GUEST, is_private=True)
def usage(call: Call) -> Reply:
    """Show the last week's spend by person, agent and day. A guest sees their own."""
    tx, i18n = call.tx, call.i18n
    since = (date.fromisoformat(tx.today) - timedelta(days=DAYS - 1)).isoformat()
    only = call.sender.id if call.role < Role.MEMBER else None
    columns: tuple[Literal["person", "agent", "day"], ...] = "person", "agent", "day"
    parts = [
        _table(call, column, rows)
        for column in columns
        if (rows := spend.by(tx.db, column, call.place.bot, since=since, person=only))
    ]
    heading = i18n.markdown("usage.title" if parts else "usage.none", days=DAYS)
    readings = budgets.readings(tx, call.place, call.sender.id)
    limits = bullets(literal(reading.describe(i18n)) for reading in readings)
    return "\n\n".join((heading, *parts, limits)).strip()


@command("budget", Category.PEOPLE, role=Role.OWNER, changes=Changes.CHAT)
def budget(call: Call, text: Annotated[str, Rest(_USAGE)] = "") -> Reply:
    """Show the daily budgets, or set one: a person's, each person's, this chat's or the bot's."""
    tx, bot = call.tx, call.place.bot
    if text:
        scope, subject, rest = _read_scope(call, text)
        if old := tx.db.get(Budget, (bot, scope, subject)):
            tx.db.delete(old)
            tx.db.flush()
        if rest != "off":
            unit, amount = _read_amount(rest)
            tx.db.add(Budget(bot=bot, scope=scope, subject=subject, unit=unit, amount=amount))
        tx.audit(call.place, call.sender.id, "budget", f"{scope} {subject} {rest}")
        budgets.reconsider(tx)
    lines = [_describe(call, budget) for budget in spend.budgets(tx.db, bot)]
    return bullets(lines) or call.i18n.markdown("budget.none")


def _read_scope(call: Call, text: str) -> tuple[Literal["person", "chat", "day"], str, str]:
    word, _, rest = " ".join(text.lower().split()).partition(" ")
    match word:
        case "everyone":
            return "person", "", rest
        case "chat":
            return "chat", call.place.chat, rest
        case "day":
            return "day", "", rest
    person, rest = take_person(text, call.message.mentions if call.message else ())
    call.tx.notice(call.place.bot, person)
    return "person", person.id, rest.lower()


def _read_amount(text: str) -> tuple[Literal["tokens", "dollars"], float]:
    """Parse an amount. A comma only separates thousands, so `$1,5` is refused, not read as 15."""
    if re.search(r",(?!\d{3}(?!\d))", text) or len(text) > 30:
        raise BadArguments
    if found := _DOLLARS.fullmatch(text):
        return "dollars", float((found[1] or found[2]).replace(",", ""))
    if found := _TOKENS.fullmatch(text):
        return "tokens", float(found[1].replace(",", "")) * {"": 1, "k": 1e3, "m": 1e6}[found[2]]
    raise BadArguments


def _describe(call: Call, budget: Budget) -> Markdown:
    i18n = call.i18n
    kind = "everyone" if budget.scope == "person" and not budget.subject else budget.scope
    limit = budgets.amount(i18n, budget.unit, budget.amount)
    whose = (
        call.tx.name_of(budget.bot, budget.subject) if kind == "person" else code(budget.subject)
    )
    return i18n.markdown(f"budget.of_{kind}", subject=whose, limit=limit)


def _table(call: Call, column: str, rows: dict[str, spend.Spend]) -> str:
    i18n = call.i18n
    by_size = sorted(rows, key=lambda name: (-rows[name].dollars, -rows[name].tokens))
    names = sorted(rows) if column == "day" else by_size[:MAX_ROWS]
    titles = (i18n.plain(f"usage.{key}") for key in (column, "turns", "tokens", "cost"))
    lines = [" | ".join(titles), "--- | ---: | ---: | ---:"]
    for name in names:
        row = rows[name]
        label = call.tx.name_of(call.place.bot, name) if column == "person" else name
        lines.append(f"{literal(label)} | {row.turns} | {row.tokens:,} | {_cost(i18n, row)}")
    return "\n".join(f"| {line} |" for line in lines)


def _cost(i18n: Translator, row: spend.Spend) -> str:
    if not row.priced_turns:
        return i18n.plain("usage.no_cost")
    cost = i18n.cost(row.dollars, row.is_estimate)
    if unpriced := row.turns - row.priced_turns:
        return i18n.plain("usage.part_cost", cost=cost, count=unpriced)
    return cost
