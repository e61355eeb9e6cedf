"""Reads a watched chat's history, on a platform that withholds other bots' messages."""

import asyncio
import logging
import time
from functools import partial

from bot.core import alerts
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.supervision import supervise
from bot.core.transaction import Transaction
from bot.features.triggers import launch, watches
from connectors.errors import ConnectorError
from connectors.model import Message
from connectors.withheld import BotActivity, Withheld
from storage import inbox
from storage.tables import Inbound
from storage.tables.triggers import TriggerMark

log = logging.getLogger(__name__)

OVERLAP = 60.0
"""Seconds that are read again, for a message listed late or a clock that is off."""
DEADLINE = 60.0
ALERT_AFTER = 5
"""How many reads in a row must fail before the owners are told."""
ALERT_LASTS = 86400.0


async def run(gateway: Gateway) -> None:
    watched: dict[Place, float] = {}
    for watch in gateway.config.watch.values():
        place = launch.place_of(gateway.config, watch)
        watched[place] = min(watch.poll_every, watched.get(place, watch.poll_every))
    async with asyncio.TaskGroup() as tasks:
        for place, every in watched.items():
            if isinstance(connector := gateway.bots[place.bot].connector, Withheld):
                loop = partial(poll, gateway, place, connector, every)
                tasks.create_task(supervise(gateway, f"Watching {place.chat}", loop))


async def poll(gateway: Gateway, place: Place, connector: Withheld, every: float) -> None:
    since = await gateway.transact(partial(_watched_since, place))
    seen: set[str] = set()
    problem, failures = "", 0
    while True:
        began, pause = time.time(), every
        try:
            async with asyncio.timeout(DEADLINE):
                since = max(since, began - max(gateway.config.catch_up.max_age, every + OVERLAP))
                messages = await connector.from_other_bots(place.chat, since=since)
        except (ConnectorError, TimeoutError) as error:
            if problem != (problem := str(error) or "timed out"):
                log.warning("%s cannot read the chat %s: %s", place.bot, place.chat, problem)
            pause = max(every, getattr(error, "after", None) or 0)
            if (failures := failures + 1) >= ALERT_AFTER:
                await gateway.transact(partial(_report, place, problem))
        else:
            failures = 0
            await gateway.transact(partial(_report, place, None))
            for message in messages:
                if message.id not in seen:
                    await gateway.transact(partial(_take, place.bot, message))
            since, seen, problem = max(since, began - OVERLAP), {m.id for m in messages}, ""
        await asyncio.sleep(pause)
        if not failures and isinstance(connector, BotActivity):
            await connector.until_other_bots_may_have_spoken(place.chat)


def _report(place: Place, problem: str | None, tx: Transaction) -> None:
    subject = f"{place.bot} {place.chat}"
    if problem:
        alerts.raise_alert(
            tx,
            "watch_failing",
            subject,
            bot=place.bot,
            lasts=ALERT_LASTS,
            name=place.bot,
            chat=place.chat,
            details=problem,
        )
    else:
        alerts.clear(tx, "watch_failing", subject)


def _watched_since(place: Place, tx: Transaction) -> float:
    """When the watch on a chat began. Earlier messages are left alone."""
    whose = {"asker": f"history:{place.bot}", "key": place.chat}
    mark = tx.db.get(TriggerMark, whose) or TriggerMark(**whose, at=tx.now)
    tx.db.add(mark)
    return mark.at


def _take(bot: str, message: Message, tx: Transaction) -> None:
    """Offer a message to the watches once. Its inbox key cannot displace a real event's."""
    row = Inbound(
        bot=bot,
        key=f"history:{message.chat}:{message.id}",
        chat=message.chat,
        sender=message.sender.id,
        kind="History",
        body=b"",
        received_at=tx.now,
        outcome="",
    )
    if not inbox.get(tx.db, bot, row.key):
        tx.db.add(row)
        outcome = "failed: see the log"
        with tx.contained(f"Offering the message {message.id} to the watches"):
            outcome = watches.consider(tx, bot, message, row.key) or "ignored: no watch matches"
        row.outcome = outcome
