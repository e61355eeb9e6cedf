"""People's names, and who is behind an @username, which the Bot API will not say."""

import contextlib
import time

from connectors.errors import ConnectorError
from connectors.model import Person
from connectors.telegram.api import Api, Json

MAX_PEOPLE = 10_000
USERNAME_LASTS = 86400
"""Seconds. A username can change hands, and a mention may decide who is granted access."""
NAME_DEADLINE = 3.0


def name_of(who: Json) -> str:
    """Return the name of a user or a chat."""
    return who.get("title") or " ".join(filter(None, map(who.get, ("first_name", "last_name"))))


def person(user: Json) -> Person:
    return Person(id=str(user["id"]), name=name_of(user), is_bot=bool(user.get("is_bot")))


class People:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._names: dict[str, str] = {}
        self._usernames: dict[str, tuple[Json, float]] = {}

    def meet(self, user: Json) -> Person:
        if max(len(self._names), len(self._usernames)) >= MAX_PEOPLE:
            self._names.clear()
            self._usernames.clear()
        met = person(user)
        self._names[met.id] = met.name
        if username := user.get("username"):
            self._usernames[username.lower()] = user, time.time()
        return met

    def called(self, username: str) -> Person | None:
        user, seen_at = self._usernames.get(username.lower(), ({}, 0))
        if time.time() - seen_at > USERNAME_LASTS:
            return None
        return Person(id=str(user["id"]), name=username, is_bot=bool(user.get("is_bot")))

    async def name(self, who: Person) -> str:
        # Telegram shows a mention as whatever text we give it.
        if not who.name and who.id.isdecimal() and who.id not in self._names:
            self._names[who.id] = ""
            with contextlib.suppress(ConnectorError):
                chat = await self._api.call("getChat", chat_id=int(who.id), deadline=NAME_DEADLINE)
                self._names[who.id] = name_of(chat)
        return who.name or self._names.get(who.id, "")
