"""/metrics, for Prometheus. Its library is loaded by the first scrape."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from aiohttp import web

from bot.core import api_limits
from bot.core.bearer_auth import BearerAuth
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.console.health import Health
from bot.sessions import hooks
from connectors.http import Server
from storage import alerts, console, turns

if TYPE_CHECKING:
    from prometheus_client import Metric

BUCKETS = (1, 5, 15, 60, 300, 900, 3600, math.inf)


class _Tallies(Counter[tuple[str, ...]]):
    """What has been counted since the start."""


def count_turn(tx: Transaction, ended: hooks.Ended) -> None:
    turn, labels = ended.turn, (ended.session.bot, ended.session.agent)
    amounts: dict[tuple[str, ...], float] = {
        ("turns", *labels, turn.state): 1,
        ("tokens", *labels): turn.tokens,
        ("cost_dollars", *labels): turn.cost or 0,
    }
    if turn.started_at and turn.ended_at:
        for name, seconds in (
            ("turn_wait_seconds", max(turn.started_at - turn.created_at, 0)),
            ("turn_duration_seconds", turn.run_seconds or 0),
        ):
            amounts |= {(name, str(bound)): 1 for bound in BUCKETS if seconds <= bound}
            amounts[name, "sum"] = seconds
    tx.then(tx.services.state(_Tallies).update, amounts)


@dataclass(frozen=True, slots=True)
class _Gauge:
    name: str
    help: str
    label: str | None
    values: dict[str, float]


class Metrics:
    def __init__(self, gateway: Gateway, server: Server, health: Health) -> None:
        self._gateway = gateway
        self._server = server
        self._health = health
        self._auth = BearerAuth(gateway, for_metrics=True)

    async def answer(self, request: web.Request) -> web.Response:
        if not self._server.has_token(request):
            await self._auth.identify(request)
        from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest

        is_up = await self._health.is_up()
        up = _Gauge("healthy", "What /healthz says.", None, {"": is_up})
        registry = CollectorRegistry()
        registry.register(
            _Scrape(self._gateway, [up, *await api_limits.commit(self._gateway, _gauges)])
        )
        ProcessCollector(registry=registry)
        kind = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=generate_latest(registry), headers={"Content-Type": kind})


def _gauges(tx: Transaction) -> list[_Gauge]:
    db = tx.db
    states: dict[str, float] = dict.fromkeys(turns.UNFINISHED, 0)
    for row in console.count_unfinished(db):
        states[row.state] += row.turns
    bots: dict[str, float] = {name: bot.is_connected for name, bot in tx.bots.items()}
    hosts: dict[str, float] = {host.name: not host.is_away for host in tx.hosts}
    replies: dict[str, float] = {
        s: console.count_outbound(db, None, s) for s in ("pending", "failed")
    }
    kinds: dict[str, float] = {**Counter(alert.kind for alert in alerts.still_open(db))}
    return [
        _Gauge("bot_connected", "Whether a bot is connected to its platform.", "bot", bots),
        _Gauge("host_up", "Whether a host runs and answers.", "host", hosts),
        _Gauge("turns_unfinished", "Turns that have not ended.", "state", states),
        _Gauge("replies_undelivered", "Replies still tried, or given up.", "state", replies),
        _Gauge("events_unhandled", "Events in the inbox.", None, {"": console.count_unhandled(db)}),
        _Gauge("alerts_open", "Open alerts, muted ones too.", "kind", kinds),
    ]


@dataclass(frozen=True, eq=False)
class _Scrape:
    gateway: Gateway
    gauges: Iterable[_Gauge]

    def collect(self) -> Iterator[Metric]:
        from prometheus_client import core

        for gauge in self.gauges:
            labels = [gauge.label] if gauge.label else []
            family = core.GaugeMetricFamily(f"crewline_{gauge.name}", gauge.help, labels=labels)
            for label, value in gauge.values.items():
                family.add_metric([label], value)
            yield family
        tallies = self.gateway.state(_Tallies)
        for name, text, labels in (
            ("turns", "Turns that have ended.", ["bot", "agent", "state"]),
            ("tokens", "Tokens that ended turns used.", ["bot", "agent"]),
            ("cost_dollars", "What ended turns cost, as reported or estimated.", ["bot", "agent"]),
        ):
            counter = core.CounterMetricFamily(f"crewline_{name}", text, labels=labels)
            for key, value in tallies.items():
                if key[0] == name:
                    counter.add_metric(key[1:], value)
            yield counter
        for name, text in (
            ("turn_wait_seconds", "From a turn's receipt to its start."),
            ("turn_duration_seconds", "From a turn's start to its end, less its time parked."),
        ):
            buckets = [(f"{n:.1f}".replace("inf", "+Inf"), tallies[name, str(n)]) for n in BUCKETS]
            total = tallies[name, "sum"]
            yield core.HistogramMetricFamily(f"crewline_{name}", text, buckets, total)
