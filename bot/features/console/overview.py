"""The first page: what is up, what is at work, and what has gone wrong."""

from collections import Counter
from typing import Any

from bot.base.translations import Translator
from bot.core import alert_cards, alerts
from bot.core.connection import Connection
from bot.core.transaction import Transaction
from bot.features.console import health
from bot.features.console.views import PAGE, Json, View, person
from bot.link.peer import Peer
from storage import console, turns
from storage.alerts import still_open
from storage.tables.alerts import Alert

_COUNTED_AS = {"running": "running", "waiting": "waiting", "parked": "waiting"}


async def overview(view: View) -> Json:
    visitor = view.visitor

    def look(tx: Transaction) -> Json:
        by_state, by_host = Counter[str](), Counter[str]()
        for row in console.count_unfinished(tx.db):
            state = _COUNTED_AS.get(row.state, "queued")
            by_state[state] += row.turns if visitor.sees(row.bot) else 0
            by_host[row.host] += row.turns if row.state in turns.ACTIVE else 0
        troubles = [alert for alert in still_open(tx.db) if visitor.sees(alert.bot)]
        return {
            "bots": [_bot(bot) for bot in tx.bots.values()],
            "hosts": [_host(tx, host, by_host[host.name]) for host in tx.hosts],
            "counts": {
                **{state: by_state[state] for state in ("running", "waiting", "queued")},
                "undelivered": console.count_outbound(tx.db, visitor.bot, "failed"),
                "alerts": len(troubles),
            },
            "turns": [_turn(tx, row) for row in console.unfinished(tx.db, visitor.bot, limit=PAGE)],
            "alerts": [_alert(tx, alert, view.i18n) for alert in troubles[::-1][:PAGE]],
        }

    return await view.read(look)


def _bot(bot: Connection) -> Json:
    state = "connected" if bot.is_connected else "refused" if bot.is_refused else "connecting"
    problems = [bot.problem, bot.quota_problem, *bot.scopes.copy().values()]
    return {
        "name": bot.name,
        "platform": bot.config.platform,
        "state": state,
        "problems": list(dict.fromkeys(filter(None, problems))),
    }


def _host(tx: Transaction, host: Peer, running: int) -> Json:
    return {
        "name": host.name,
        "state": health.host_state(tx.hosts, host, running=running),
        "problem": tx.config.mask.text(host.problem),
        "running": running,
        "max_running": tx.hosts.profile(host.name).max_running,
    }


def _turn(tx: Transaction, row: Any) -> Json:
    session = row.Session
    return {
        "id": row.id,
        "session": session.id,
        "title": session.title,
        "agent": session.agent,
        "state": "stopping" if row.stopped_by else row.state,
        "asker": person(tx, session.bot, row.asker),
        "since": row.started_at or row.created_at,
    }


def _alert(tx: Transaction, alert: Alert, i18n: Translator) -> Json:
    blanks = alert_cards.blanks_of(tx, alert)
    return {
        "id": alert.id,
        "kind": alert.kind,
        "title": i18n.plain(f"alert_title.{alert.kind}"),
        "text": alert_cards.what_happened(tx, alert, i18n),
        "remedy": i18n.plain(f"remedy.{alert.kind}", **blanks),
        "details": blanks.get("details", "").strip("\n")[: alert_cards.MAX_DETAILS],
        "since": alert.raised_at,
        "is_muted": alerts.is_muted(tx, alert.kind),
    }
