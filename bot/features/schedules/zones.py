"""Whose clock a schedule goes by, when it names none."""

import asyncio
import logging
from datetime import datetime
from functools import cache

from bot.base.timing import zone_named
from bot.config.model import Config
from bot.core.transaction import Gateway
from connectors.base import Zones

log = logging.getLogger(__name__)

DEADLINE = 5.0


async def of_person(gateway: Gateway, bot: str, person: str) -> str:
    """Theirs where the platform tells it, and else the bot's."""
    connection = gateway.bots.get(bot)
    if connection and isinstance(connection.connector, Zones):
        try:
            if zone := await asyncio.wait_for(connection.connector.zone_of(person), DEADLINE):
                return str(zone_named(zone))
        except Exception as error:
            log.warning("%s: no time zone for %s: %r", bot, person, error)
    return of_bot(gateway.config)


def of_bot(config: Config) -> str:
    return config.timezone.key if config.timezone else _of_machine()


@cache
def _of_machine() -> str:
    import tzlocal

    try:
        return str(zone_named(tzlocal.get_localzone_name().replace("Etc/UTC", "UTC")))
    except Exception as error:
        log.warning("This machine's time zone has no name (%r); set timezone in bot.yaml", error)
        offset = f"{datetime.now().astimezone():%z}"
        return f"UTC{offset[:3]}:{offset[3:5]}"
