"""A check's calls to a connector: paced, bounded, and remembered so that they can be undone."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from bot.base import retries
from bot.base.deadlines import within
from bot.core.connection import Connection
from bot.core.delivery.rates import ApiCall, Kind
from connectors.base import Sent
from connectors.card import Card
from connectors.deletion import Deletion
from connectors.errors import ConnectorError, Gone, Refused, TryAgain
from connectors.model import Address
from storage.tables import new_id

T = TypeVar("T")

DEADLINE = 20.0
"""Seconds for all the attempts at one call."""
ATTEMPTS = 3


class Calls:
    """They bypass the outbox, whose retries and fallbacks would hide what a check looks for."""

    def __init__(self, bot: Connection, to: Address) -> None:
        self.to = to
        self._bot = bot
        self._began = time.time()
        self._sent: list[Sent] = []
        self._unconfirmed: dict[str, Address] = {}
        """By key, the posts that may have been made although no answer came."""

    @property
    def has_sent(self) -> bool:
        return bool(self._sent or self._unconfirmed)

    async def make(self, kind: Kind, call: Callable[[], Awaitable[T]], message: str = "") -> T:
        async def attempt() -> T:
            await self._bot.rates.take(ApiCall(kind, self.to.chat, message))
            return await call()

        return await within(DEADLINE, retries.briefly(TryAgain, attempts=ATTEMPTS)(attempt))

    async def post(self, to: Address, card: Card) -> Sent:
        key, connector = new_id(), self._bot.connector

        async def attempt() -> Sent:
            if key in self._unconfirmed and (found := await self._find(key)):
                return found
            self._unconfirmed[key] = to
            try:
                return await connector.post(to, card, key=key)
            except (Refused, Gone):
                del self._unconfirmed[key]
                raise

        self._sent.append(sent := await self.make("post", attempt))
        del self._unconfirmed[key]
        return sent

    async def edit(self, sent: Sent, card: Card) -> None:
        await self.make("edit", partial(self._bot.connector.edit, sent, card), sent.id)

    async def upload(self, to: Address, *, name: str, content: bytes) -> None:
        upload = partial(self._bot.connector.upload, to, name=name, content=content, key=new_id())
        if sent := await self.make("upload", upload):
            self._sent.append(sent)

    async def delete_all(self, connector: Deletion) -> None:
        """Delete the newest first, so that a thread's first message goes last."""
        for key in self._unconfirmed:
            with suppress(ConnectorError):
                self._sent += filter(None, [await self._find(key)])
        errors = []
        for sent in reversed(self._sent):
            try:
                with suppress(Gone):
                    await self.make("delete", partial(connector.delete, sent), sent.id)
            except ConnectorError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    async def _find(self, key: str) -> Sent | None:
        return await self._bot.connector.find(self._unconfirmed[key], key=key, since=self._began)
