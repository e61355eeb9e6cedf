"""Checks that the bot is in the chat of a request that can reach it from anywhere.

A native slash command or a shortcut works in chats where the bot could post no answer.
"""

import logging

from bot.base.deadlines import within
from bot.core.connection import Connection
from connectors.base import History
from connectors.errors import ConnectorError, Gone
from connectors.model import Address

log = logging.getLogger(__name__)

DEADLINE = 3.0


async def is_absent(bot: Connection, chat: str) -> bool:
    """Whether the platform says so. A chat of which it says nothing gets the benefit of doubt."""
    try:
        if isinstance(bot.connector, History):
            await within(DEADLINE, bot.connector.history(Address(chat=chat), limit=1))
    except Gone:
        return True
    except (ConnectorError, TimeoutError) as error:
        log.info("Could not tell whether %s is in %s: %r", bot.name, chat, error)
    return False
