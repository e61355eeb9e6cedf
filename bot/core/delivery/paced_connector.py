"""A connector as one message uses it: every call keeps to the rates, and has a deadline."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from bot.core.delivery.rates import ApiCall, Kind, Rates
from connectors.base import Connector, Sent
from connectors.card import Card
from connectors.errors import Refused, TryAgain, Uncertain, UnknownCode
from connectors.model import Address
from connectors.private_replies import PrivateReplies
from storage.errors import StorageError

DEADLINE = 120.0
MAX_UNKNOWN = 10
"""Calls for one message that may get an unknown error code, before such a code is a refusal."""


@dataclass(slots=True)
class PacedConnector:
    connector: Connector
    rates: Rates
    first: ApiCall
    """The call that the message began with. The sender has already counted it."""
    wait_for: Callable[[ApiCall], float]
    """Gives the seconds until a further call may be made."""
    unknown_errors: list[str] = field(default_factory=list)
    _is_first: bool = True

    @property
    def has_given_up(self) -> bool:
        return len(self.unknown_errors) >= MAX_UNKNOWN

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        async with self._call("post"):
            return await self.connector.post(to, card, key=key)

    async def post_privately(self, to: Address, card: Card, *, person: str) -> None:
        assert isinstance(self.connector, PrivateReplies)
        async with self._call("post"):
            await self.connector.post_privately(to, card, person=person)

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        async with self._call("read"):
            return await self.connector.find(to, key=key, since=since)

    async def edit(self, sent: Sent, card: Card) -> None:
        async with self._call("edit"):
            await self.connector.edit(sent, card)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent | None:
        async with self._call("upload"):
            return await self.connector.upload(to, name=name, content=content, key=key)

    @asynccontextmanager
    async def _call(self, kind: Kind) -> AsyncIterator[None]:
        call = replace(self.first, kind=kind)
        is_counted, self._is_first = self._is_first and call == self.first, False
        if not is_counted:
            while (seconds := self.wait_for(call)) > 0:  # noqa: ASYNC110 (others may come first)
                await asyncio.sleep(seconds)
            self.rates.spend(call)
        try:
            with self.rates.making(call):
                async with asyncio.timeout(DEADLINE):
                    yield
        except (TimeoutError, StorageError) as error:
            raise Uncertain(str(error) or "The platform did not answer.") from error
        except UnknownCode as error:
            self.unknown_errors.append(str(error))
            if self.has_given_up:
                raise Refused(str(error)) from error
            raise
        except TryAgain as error:
            if error.after:
                self.rates.pause(call, error.after)
            raise
