"""Alerts for agent failures that only an owner can fix, as seen in the results of turns."""

from bot.config.alerts import AlertKind
from bot.core import alerts
from bot.core.failure_details import details_of
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import FailureKind
from bot.sessions import hooks

_KINDS: dict[FailureKind, AlertKind] = {
    "not_logged_in": "logged_out",
    "crash": "agent_crashing",
    "agent_missing": "agent_unusable",
    "cannot_start": "agent_unusable",
    "no_sandbox": "agent_unusable",
    "sandbox_failed": "agent_unusable",
}
WEEK = 7 * 86400
"""How long an alert lasts, since an agent that nobody uses never shows its recovery."""


def note_ending(tx: Transaction, ended: hooks.Ended) -> None:
    agent, failure = ended.session.agent, ended.result.failure
    if failure and (kind := _KINDS.get(failure.kind)):
        i18n = tx.i18n(Place.of(ended.session))
        details = details_of(failure, i18n) or f"{failure.kind}: {failure.subject}"
        alerts.raise_alert(tx, kind, agent, lasts=WEEK, details=details[-500:])
    elif ended.turn.state == "done":
        for kind in set(_KINDS.values()):
            alerts.clear(tx, kind, agent)
