"""The time zone of a time that names none."""

import logging

from bot.base.deadlines import within
from bot.base.timing import zone_named
from bot.config.zones import default_zone
from bot.core.gateway import Gateway
from connectors.base import Zones

log = logging.getLogger(__name__)

DEADLINE = 5.0


async def of_person(gateway: Gateway, bot: str, person: str | None) -> str:
    """A person's time zone if the platform tells it, or else the bot's."""
    connection = gateway.bots.get(bot)
    if person and connection and isinstance(connection.connector, Zones):
        try:
            if zone := await within(DEADLINE, connection.connector.zone_of(person)):
                return str(zone_named(zone))
        except Exception as error:
            log.warning("%s: no time zone for %s: %r", bot, person, error)
    return default_zone(gateway.config)
