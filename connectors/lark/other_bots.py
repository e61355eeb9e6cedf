"""Tells a watch when a chat is worth reading, so that it polls only where it has to.

An event from another bot holds only a part of a card, and does not name the bot by its app. So even
where such events come, the chat is read, but only after one of them and after a new connection.
"""

import asyncio
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

from connectors.errors import ConnectorError
from connectors.lark import history, scopes
from connectors.lark.api import Api
from connectors.model import Message

CHECK_EVERY, RETRY_AFTER = 86400.0, 3600.0
"""Seconds after which the app's scopes are listed again, and the same after that has failed."""
LISTED_WITHIN = 60.0
"""Seconds for which a message is looked for, since Lark may list it later than it announces it."""


@dataclass(slots=True)
class _Watched:
    has_news: asyncio.Event = field(default_factory=asyncio.Event)
    unlisted: dict[str, float] = field(default_factory=dict)
    """The messages that were announced and not read yet, each with the time to give it up."""


class OtherBots:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._chats = defaultdict[str, _Watched](_Watched)
        self._are_heard = False
        self._check_at = 0.0

    def note_connection(self) -> None:
        self._check_at = 0
        for watched in self._chats.values():
            watched.has_news.set()

    def note(self, message: Message) -> None:
        is_alert = message.sender.is_bot and message.thread in (None, message.id)
        if is_alert and (watched := self._chats.get(message.chat)):
            watched.unlisted[message.id] = time.time() + LISTED_WITHIN
            watched.has_news.set()

    async def read(self, chat: str, *, bot: str, since: float) -> list[Message]:
        watched, now = self._chats[chat], time.time()
        watched.has_news.clear()
        watched.unlisted = {name: end for name, end in watched.unlisted.items() if end > now}
        found = await history.from_other_bots(self._api, chat, bot=bot, since=since)
        for message in found:
            watched.unlisted.pop(message.id, None)
        return found

    async def wait(self, chat: str) -> None:
        if await self._send_events() and not self._chats[chat].unlisted:
            with suppress(TimeoutError):
                async with asyncio.timeout(CHECK_EVERY):  # The scope may have been taken away.
                    await self._chats[chat].has_news.wait()

    async def _send_events(self) -> bool:
        if time.time() >= self._check_at:
            self._check_at = time.time() + CHECK_EVERY
            try:
                self._are_heard = scopes.OTHER_BOTS in await scopes.granted(self._api)
            except ConnectorError:
                self._are_heard, self._check_at = False, time.time() + RETRY_AFTER
        return self._are_heard
