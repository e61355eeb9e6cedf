"""One request to the console's API: who asks, in which language, and for which part of a list."""

import base64
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from sqlmodel import Session as Db

from bot.base.codec import decode, encode, valid_text
from bot.base.masking import without_links
from bot.base.translations import Translator, one_line
from bot.core import api_limits
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.console.visitors import Visitor
from connectors.http import Rejection
from connectors.model import Person
from storage.paging import BadKey, Key, Page, Span

T = TypeVar("T")

Json = dict[str, Any]

PAGE = 50
MAX_WINDOWS = 50
"""The most queries that one request makes to fill a page. Others run between them."""
MAX_SEARCH = 200
_BAD_KEY = "`before` must be the `next` of an earlier page of this list"


def translator_for(gateway: Gateway, language: str) -> Translator:
    """The console is every bot's, so it writes commands in a way that works for all of them."""
    has_slash = all(bot.connector.limits.command_prefix == "/" for bot in gateway.bots.values())
    return Translator("zh" if language.startswith("zh") else "en", "/" if has_slash else "!")


@dataclass(frozen=True, slots=True)
class View:
    gateway: Gateway
    visitor: Visitor
    request: web.Request

    @property
    def i18n(self) -> Translator:
        return translator_for(self.gateway, self.request.headers.get("Accept-Language", ""))

    @property
    def search(self) -> str:
        text = valid_text(self.request.query.get("q", "")).strip()
        if len(text) > MAX_SEARCH:
            raise Rejection(400, f"`q` is text of {MAX_SEARCH} characters at most")
        return text

    def number(self, name: str, default: int, *, least: int = 0, most: int = 2**31 - 1) -> int:
        given = self.request.match_info.get(name) or self.request.query.get(name, str(default))
        if not (given.isdecimal() and len(given) <= 10 and least <= int(given) <= most):
            raise Rejection(400, f"`{name}` is a whole number from {least} to {most}")
        return int(given)

    def choice(self, name: str, *choices: str) -> str:
        """Read a parameter that must be one of `choices`. The first is the default."""
        if (given := self.request.query.get(name, choices[0])) not in choices:
            raise Rejection(400, f"`{name}` is one of: {', '.join(choices)}")
        return given

    async def read(self, look: Callable[[Transaction], T]) -> T:
        return await api_limits.commit(self.gateway, look)

    async def listing(
        self,
        name: str,
        fetch: Callable[[Db, Span], Page[Any]],
        show: Callable[[Transaction, Any], Json],
        *,
        size: int = PAGE,
        at_once: int = PAGE,
    ) -> Json:
        """Fetch a page as `{name: [...], "next": ...}`, the latest first.

        One transaction reads no more than `at_once` rows.
        """
        items: list[Json] = []
        before = _key(self.request.query.get("before", ""))

        def look(tx: Transaction) -> tuple[list[Json], Key | None]:
            found = fetch(tx.db, Span(before, min(size - len(items), at_once)))
            return [show(tx, row) for row in found.rows], found.next

        for _ in range(MAX_WINDOWS):
            try:
                more, before = await self.read(look)
            except BadKey:
                raise Rejection(400, _BAD_KEY) from None
            items += more
            if not before or len(items) == size:
                break
        return {name: items, "next": cursor(before)}


def cursor(key: Key | None) -> str | None:
    return base64.urlsafe_b64encode(encode(key)).decode() if key else None


def _key(text: str) -> Key | None:
    try:
        return (
            decode(base64.urlsafe_b64decode(text), tuple[int | float | str, ...]) if text else None
        )
    except (ValueError, msgspec.DecodeError):
        raise Rejection(400, _BAD_KEY) from None


def person(tx: Transaction, bot: str, who: str | None, earlier_name: str = "") -> Json | None:
    if not who:
        return None
    tx.notice(bot, Person(id=who))
    name = tx.name_of(bot, who)
    return {"id": who, "name": earlier_name if name == who else name}


def opening(tx: Transaction, text: str, limit: int) -> str:
    """A text's start on one line. It is masked first, since the cut could fall inside a secret."""
    return one_line(without_links(tx.config.mask.text(text[: 100 * limit])), limit)
