"""Fetches what messages quote or forward, where the platform only points to it."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from bot.base import retries
from bot.core.connection import Connection
from bot.sessions import context
from connectors.base import Details
from connectors.errors import TryAgain
from connectors.model import Message, Quoted

log = logging.getLogger(__name__)

T = TypeVar("T")

DEADLINE = 15.0
MAX_FETCHED = 10

_MISSING = Quoted(author="", text="[it quotes or forwards something that could not be fetched]")


async def attempt(call: Callable[[], Awaitable[T]]) -> T | Exception:
    """Make a call that a turn can go on without."""
    try:
        async with asyncio.timeout(DEADLINE):
            return await retries.briefly(TryAgain, attempts=2)(call)
    except Exception as error:
        log.warning("Could not fetch what belongs to a message: %r", error)
        return error


async def fetch(bot: Connection, message: Message) -> Message | Exception:
    if message.unfetched and isinstance(bot.connector, Details):
        return await attempt(partial(bot.connector.fetch, message))
    return message


async def complete(bot: Connection, messages: Sequence[Message]) -> list[Message]:
    """Fetch the quotes of the first and the latest messages, and the names of their people."""
    wanting = [message for message in messages if message.unfetched]
    chosen = [*wanting[:1], *wanting[1:][1 - MAX_FETCHED :]]
    answers = await asyncio.gather(*(fetch(bot, message) for message in chosen))
    fetched = {one.id: one for one in answers if isinstance(one, Message)}
    whole = [fetched.get(message.id) or _marked(message) for message in messages]
    await bot.names.learn(context.people_in(whole))
    return whole


def _marked(message: Message) -> Message:
    return replace(message, quoted=(*message.quoted, _MISSING)) if message.unfetched else message
