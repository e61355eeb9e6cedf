"""Writes a time as the clock of the person who waits for it shows it."""

from datetime import datetime, tzinfo

from bot.base import time_labels
from bot.base.timing import zone_named
from bot.base.translations import Translator
from bot.core import zones
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.transaction import Transaction
from bot.features.usage_limits import holds, tracking
from connectors.base import Zones
from storage import jobs


class _Zones(dict[tuple[str, str], tuple[tzinfo, float]]):
    """Each person's zone by bot and id, with the time at which their platform told it."""


def label(tx: Transaction, when: float, bot: str, person: str | None, i18n: Translator) -> str:
    """Until the platform has told a person's zone, it is the bot's. The cards are then redrawn."""
    zone, told_at = tx.services.state(_Zones).get((bot, person or ""), (tx.config.timezone, 0))
    can_tell = bot in tx.bots and isinstance(tx.bots[bot].connector, Zones)
    if person and can_tell and told_at < tx.now - holds.DAY:
        job = FindZone(bot, person)
        if not jobs.has_equal(tx.db, job.as_row()):
            schedule(tx, job)
    return time_labels.minute(datetime.fromtimestamp(when, zone), i18n)


class FindZone(Job, frozen=True, tag="usage_limit_zone"):
    bot: str
    person: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        zone = zone_named(await zones.of_person(gateway, self.bot, self.person))

        def redraw(tx: Transaction) -> None:
            tx.services.state(_Zones)[self.bot, self.person] = zone, tx.now
            tracking.redraw_all(tx)

        return redraw
