"""The time zone that counts where nobody names one."""

import logging
from datetime import datetime
from functools import cache

from bot.base.timing import zone_named
from bot.config.model import Config

log = logging.getLogger(__name__)


def default_zone(config: Config) -> str:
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
