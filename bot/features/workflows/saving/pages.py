"""Shows YAML whole and letter for letter, on as many cards as that takes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, takewhile

from bot.core import posts
from bot.core.delivery.split import beginning
from bot.core.places import Place
from bot.core.transaction import Transaction
from connectors.base import Limits
from connectors.card import Card, Quote
from storage import outbox


def show(tx: Transaction, place: Place, key: str, text: str, last: Card) -> None:
    """The last part stands on the card `last`, so its buttons come after all of the text."""
    i18n, parts = tx.i18n(place), [*_parts(text, posts.limits_of(tx, place.bot))]
    for number, part in enumerate(parts, 1):
        title = i18n.plain("draft.part", number=number, count=len(parts)) if parts[1:] else ""
        quote = Quote(title=title, body=part.removesuffix("\n"), language="yaml")
        if number < len(parts):
            posts.show(tx, place, _key_of(key, number), Card(quote=quote))
        else:
            posts.show(tx, place, key, replace(last, quote=quote))


def are_posted(tx: Transaction, key: str) -> bool:
    """Whether the platform has taken each of the parts before the last."""
    rows = takewhile(bool, (outbox.get(tx.db, _key_of(key, number)) for number in count(1)))
    return all(row and row.state == "sent" for row in rows)


def _key_of(key: str, number: int) -> str:
    return f"{key}-part{number}"


def _parts(text: str, limits: Limits) -> Iterator[str]:
    while text:
        part = beginning(text, limits, limits.text_size * 3 // 4)  # The notes need room too.
        if part != text:
            part = part[: part.rfind("\n") + 1] or part
        yield part
        text = text[len(part) :]
