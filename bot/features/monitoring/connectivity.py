"""Alerts for problems that raise no error: silent hosts, and connections that stay down.

Time is counted in looks, not read from a clock, so a laptop's sleep counts toward no alert.
"""

import asyncio
from collections import Counter
from dataclasses import dataclass
from functools import partial

from bot.config.alerts import AlertKind
from bot.core import alerts, posts
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.link.messages import LOCAL
from bot.link.paths import HostPaths
from bot.sessions import card, queue
from connectors.card import Button, Card
from storage import turns
from storage.tables import Session

LOOK_EVERY = 2.0
WEEK = 7 * 86400


@dataclass(frozen=True, slots=True)
class _View:
    down: dict[str, dict[str, str]]
    connecting: set[str]
    scopes: dict[tuple[str, str], str | None]
    """By bot and call: what the platform said is missing, or None since the call has worked."""
    quotas: dict[str, str | None]
    """By bot: what the platform said if its quota is spent, or None if no call has told yet."""
    silent: set[str]
    heard: set[str]
    """The hosts that answer. One that is neither here nor `silent` is a little late."""


async def watch_links(gateway: Gateway) -> None:
    config, bots = gateway.config.alerts, gateway.bots
    pause = max(min(LOOK_EVERY, config.connector_down_after, config.host_silent_after / 2), 0.05)
    absences, silences, last = Counter[str](), Counter[str](), None
    while True:
        await asyncio.sleep(pause)
        absences = Counter({n: absences[n] + 1 for n, bot in bots.items() if not bot.is_connected})
        silences = Counter({h.name: silences[h.name] + 1 for h in gateway.hosts if h.is_unheard})
        view = _View(
            down={
                name: {"details": bots[name].problem}
                for name, looks in absences.items()
                if bots[name].is_refused or looks * pause > config.connector_down_after
            },
            connecting=set(absences),
            scopes={(n, call): s for n, bot in bots.items() for call, s in bot.scopes.items()},
            quotas={name: bot.quota_problem for name, bot in bots.items()},
            silent={
                n for n, looks in silences.items() if looks * pause >= config.host_silent_after
            },
            heard={host.name for host in gateway.hosts} - silences.keys(),
        )
        for host in gateway.hosts:
            host.ping()
        if view != last:
            await gateway.transact(partial(_apply, view=view))
            last = view


def _apply(tx: Transaction, view: _View) -> None:
    alerts.hold(tx, "connector_down", view.down, unknown=view.connecting)
    # The platform may not carry this alert, so it goes to the owners of every bot.
    spent = {bot: {"details": said} for bot, said in view.quotas.items() if said}
    untold = {bot for bot, said in view.quotas.items() if said is None}
    alerts.hold(tx, "quota_spent", spent, unknown=untold)
    for (bot, call), lack in view.scopes.items():
        subject = f"{bot} {call}"
        if lack:
            alerts.raise_alert(tx, "missing_scope", subject, bot=bot, lasts=WEEK, details=lack)
        else:
            alerts.clear(tx, "missing_scope", subject)
    for host in view.silent:
        _wait_for(tx, host)
    for host in view.heard:
        alerts.clear(tx, _kind_for(host), host)
        tx.hosts[host].is_silent = False
    queue.reconsider(tx)


def _wait_for(tx: Transaction, host: str) -> None:
    """Report a silent host. Its turns stay with it, since it may still be running them."""
    peer = tx.hosts[host]
    peer.is_silent = True
    if alerts.is_open(tx, _kind_for(host), host):
        return
    log = str(HostPaths(tx.config.state_dir).log)
    alerts.raise_alert(tx, _kind_for(host), host, log=log, details=peer.problem)
    queue.redraw_waiting(tx, host)
    for turn in turns.active(tx.db, host):
        if not turn.is_quiet:
            place = card.place_of(tx.db.get_one(Session, turn.session_id), turn)
            i18n = tx.i18n(place)
            move = Button(label=i18n.plain("button.move"), action=f"move:{turn.id}")
            notes, buttons = (i18n.note("alerts.turn_waits"),), (move,) if tx.config.link else ()
            posts.say(tx, place, Card(notes=notes, buttons=buttons))


def _kind_for(host: str) -> AlertKind:
    return "host_silent" if host == LOCAL else "host_away"
