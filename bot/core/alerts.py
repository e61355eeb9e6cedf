"""Raises and clears alerts. The owners are told once when a problem begins.

An alert is a row, so it outlives a restart. Raising an open one, or clearing one that is not
open, does nothing, and a bug in either is undone without harm to the caller's transaction.
"""

import logging
from collections.abc import Mapping, Sequence

from bot.base.codec import encode
from bot.base.translations import Translator
from bot.config.alerts import AlertKind
from bot.core import alert_cards
from bot.core.alert_cards import AlertButton
from bot.core.hooks import ALERT_RAISED
from bot.core.transaction import Transaction
from storage.alerts import mutes, still_open
from storage.tables.alerts import Alert

log = logging.getLogger(__name__)


class _OpenKeys(set[str]):
    """The keys of all open alerts, and of a few ended ones, so that a success needs no query."""


def raise_alert(
    tx: Transaction,
    kind: AlertKind,
    subject: str = "",
    *,
    bot: str | None = None,
    lasts: float | None = None,
    offers: Sequence[AlertButton] = (),
    **values: str,
) -> None:
    """Open an alert. `values` fill its text, and `details` among them is quoted below it.

    With `lasts`, the alert ends by itself once it has not been raised for that many seconds.
    """
    with tx.contained(f"Raising the alert {kind}"):
        key, ends_at = _key(kind, subject), None if lasts is None else tx.now + lasts
        tx.services.state(_OpenKeys).add(key)
        if alert := tx.db.get(Alert, key):
            alert.ends_at = ends_at
            return
        alert = Alert(
            key=key,
            kind=kind,
            subject=subject,
            bot=bot,
            values=_masked(tx, values),
            offers=encode(offers),
            raised_at=tx.now,
            ends_at=ends_at,
        )
        tx.db.add(alert)
        tx.then(log.warning, "Alert: %s", text_of(tx, alert))
        _tell(tx, alert)
        ALERT_RAISED.send(tx, alert)


def revise(tx: Transaction, alert: Alert, **values: str) -> None:
    """Give an open alert other values. Its cards are edited, which notifies nobody."""
    alert.values = _masked(tx, values)
    if alert.is_told:
        alert_cards.post(tx, alert)


def clear(
    tx: Transaction, kind: AlertKind, subject: str = "", *, has_recovered: bool = True
) -> None:
    """End an alert if it is open. This is cheap enough to call on every success."""
    if (key := _key(kind, subject)) in tx.services.state(_OpenKeys):
        with tx.contained(f"Clearing the alert {kind}"):
            if alert := tx.db.get(Alert, key):
                end(tx, alert, has_recovered=has_recovered)


def end(tx: Transaction, alert: Alert, *, has_recovered: bool = True) -> None:
    tx.db.delete(alert)
    if alert.is_told:
        alert_cards.close(tx, alert, with_news=has_recovered and not is_muted(tx, alert.kind))


def hold(
    tx: Transaction, kind: AlertKind, ongoing: Mapping[str, Mapping[str, str]], *, unknown: set[str]
) -> None:
    """Open a kind's alerts for these subjects, and end all others but the `unknown` ones."""
    for subject, values in ongoing.items():
        raise_alert(tx, kind, subject, bot=None, lasts=None, offers=(), **values)
    for alert in still_open(tx.db):
        if alert.kind == kind and alert.subject not in {*ongoing, *unknown}:
            end(tx, alert)


def review(tx: Transaction) -> None:
    """End expired alerts, and send those that were held back by a mute or for lack of an owner."""
    found = still_open(tx.db)
    (keys := tx.services.state(_OpenKeys)).clear()
    keys.update(alert.key for alert in found)
    for alert in found:
        with tx.contained(f"Reviewing the alert {alert.key}"):
            if alert.ends_at is not None and alert.ends_at <= tx.now:
                end(tx, alert, has_recovered=False)
            elif not alert.is_told:
                _tell(tx, alert)


def find(tx: Transaction, kind: AlertKind, subject: str = "") -> Alert | None:
    return tx.db.get(Alert, _key(kind, subject))


def is_open(tx: Transaction, kind: AlertKind, subject: str = "") -> bool:
    return find(tx, kind, subject) is not None


def is_muted(tx: Transaction, kind: str) -> bool:
    muted = {*tx.config.alerts.mute, *(mute.kind for mute in mutes(tx.db, tx.now))}
    return bool(muted & {kind, "all"})


def text_of(tx: Transaction, alert: Alert) -> str:
    """The alert's text in English, for the log and for other programs."""
    return tx.config.mask.text(alert_cards.what_happened(tx, alert, Translator("en")))


def _tell(tx: Transaction, alert: Alert) -> None:
    alert.is_told = not is_muted(tx, alert.kind) and alert_cards.post(tx, alert)


def _masked(tx: Transaction, values: Mapping[str, str]) -> bytes:
    return encode({name: tx.config.mask.text(text) for name, text in values.items()})


def _key(kind: str, subject: str) -> str:
    return f"{kind}:{subject}"
