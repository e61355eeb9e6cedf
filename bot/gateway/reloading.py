"""Reads bot.yaml again for a gateway that has been asked to."""

import asyncio
import logging

from bot.config.load import load_again, warnings
from bot.config.model import Config
from bot.config.source import ConfigError

log = logging.getLogger(__name__)


async def reloaded(running: Config, must_reload: asyncio.Event) -> Config | None:
    """The new configuration. None if nobody has asked for it, or if it is wrong."""
    if not must_reload.is_set():
        return None
    must_reload.clear()
    try:
        config = await asyncio.to_thread(load_again, running)
    except ConfigError as error:
        log.error("The old configuration stays, because the new one is wrong:\n%s", error)
        return None
    for warning in warnings(config):
        log.warning("%s", warning)
    return config
