"""Alerts for memory, load and disk, and holding back new agents while memory is critical."""

import asyncio
import contextlib
import math
from collections.abc import Sequence
from functools import partial

from bot.base.translations import one_line
from bot.config.alerts import Overload, Resource
from bot.core import alerts
from bot.core.alert_cards import AlertButton
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.monitoring.gauges import Gauges
from bot.link import messages as link
from bot.sessions import queue
from bot.sessions.waits import Wait
from storage import turns
from storage.slots import QueueEntry
from storage.tables import Session, new_id

HEAVIEST = 5
WEIGH_DEADLINE = 5.0
WHILE_CRITICAL = 5.0
"""Seconds between readings, at most, while turns may be waiting for the next."""


class _Shortage:
    only_sessions: frozenset[str] | None = None
    """While memory is critical: the sessions whose agents run already. No other may start one."""


def lacks_memory(tx: Transaction, entry: QueueEntry, _working: list[QueueEntry]) -> Wait | None:
    allowed = tx.services.state(_Shortage).only_sessions
    is_short = entry.host == link.LOCAL and allowed is not None and entry.session not in allowed
    return Wait("low_memory") if is_short else None


def is_overloaded(reading: float, thresholds: tuple[float, float], *, was: bool) -> bool:
    enter, leave = thresholds
    return reading >= (leave if was else enter)


def is_critical(memory: float, config: Overload) -> bool:
    """Whether memory is critical. Never below the alert's level, so no turn waits unreported."""
    return memory >= max(config.critical_memory_percent, config.memory_percent)


async def watch_load(gateway: Gateway) -> None:
    config, gauges = gateway.config.alerts.overload, Gauges(gateway.config.state_dir)
    while True:
        is_holding = gateway.state(_Shortage).only_sessions is not None
        await asyncio.sleep(min(config.every_seconds, WHILE_CRITICAL if is_holding else math.inf))
        readings = await asyncio.to_thread(gauges.read)
        is_high = any(level >= config.thresholds(what)[0] for what, level in readings.items())
        weights = await _weigh(gateway) if is_high else []
        await gateway.transact(partial(_judge, readings, weights))


async def _weigh(gateway: Gateway) -> list[link.Weight]:
    """Measure the local host's sessions. A host that is not running is not started for this."""
    weights: list[link.Weight] = []
    # Just after a restart, a host that has turns may not be connected yet.
    running = await gateway.transact(lambda tx: turns.count_active(tx.db, link.LOCAL))
    if gateway.hosts.local.boot or running:
        with contextlib.suppress(link.Failed):
            shape = list[link.Weight]
            weights = await gateway.hosts.local.request(
                new_id(), link.Weigh(), shape, WEIGH_DEADLINE
            )
    return weights


def _judge(
    readings: dict[Resource, float], weights: Sequence[link.Weight], tx: Transaction
) -> None:
    config, shortage = tx.config.alerts.overload, tx.services.state(_Shortage)
    for resource, reading in readings.items():
        thresholds, was = config.thresholds(resource), alerts.is_open(tx, resource)
        if not is_overloaded(reading, thresholds, was=was):
            alerts.clear(tx, resource)
        elif not was:
            details, offers = _heaviest(tx, resource, weights)
            alerts.raise_alert(
                tx,
                resource,
                offers=offers,
                details=details,
                reading=f"{reading:.{2 if resource == 'load' else 0}f}",
                enter=f"{thresholds[0]:.3g}",
                leave=f"{thresholds[1]:.3g}",
                folder=str(tx.config.state_dir),
            )
    was_holding = shortage.only_sessions is not None
    live = frozenset(weight.session for weight in weights)
    shortage.only_sessions = live if is_critical(readings["memory"], config) else None
    if was_holding:
        queue.reconsider(tx)


def _heaviest(
    tx: Transaction, resource: Resource, weights: Sequence[link.Weight]
) -> tuple[str, list[AlertButton]]:
    if resource == "disk":
        return "", []
    lines, offers = list[str](), [AlertButton("suspend")]
    for weight in sorted(
        weights, key=lambda weight: -(weight.cpu if resource == "load" else weight.rss)
    ):
        if len(lines) < HEAVIEST and (session := tx.db.get(Session, weight.session)):
            title = one_line(session.title, 30)
            figures = f"{weight.rss / 2**20:5.0f} MiB {weight.cpu:4.0%} CPU"
            lines.append(f"{figures}  {session.agent}  {title}")
            if turn := turns.latest(tx.db, session.id, *turns.ACTIVE):
                offers.append(AlertButton("halt", turn.id, title))
    return "\n".join(lines), offers
