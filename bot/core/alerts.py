"""The one mechanism for every alert: a trouble begins, the owners are told once, and it ends.

An episode is a row, so it outlives a restart. Sounding an open one, or clearing one that is not
open, does nothing, and a bug in either is undone without harm to the caller's transaction.
"""

import logging
from collections.abc import Mapping, Sequence

from bot.base.codec import encode
from bot.base.translations import Words
from bot.config.alerts import AlertKind
from bot.core import alert_cards
from bot.core.alert_cards import Offer
from bot.core.transaction import Work
from bot.sessions import hooks
from storage import alerts
from storage.tables.alerts import Alert

log = logging.getLogger(__name__)


def sound(
    work: Work,
    kind: AlertKind,
    subject: str = "",
    *,
    bot: str | None = None,
    lasts: float | None = None,
    offers: Sequence[Offer] = (),
    **values: str,
) -> None:
    """`values` fill the blanks of the kind's text, and `details` among them is quoted below it.

    With `lasts`, the episode ends by itself once it has not been sounded for that many seconds.
    """
    with work.contained(f"Raising the alert {kind}"):
        key, ends_at = _key(kind, subject), None if lasts is None else work.now + lasts
        work.hub.troubles.keys.add(key)
        if alert := work.db.get(Alert, key):
            alert.ends_at = ends_at
            return
        mask = work.config.mask
        alert = Alert(
            key=key,
            kind=kind,
            subject=subject,
            bot=bot,
            values=encode({name: mask.text(text) for name, text in values.items()}),
            offers=encode(offers),
            raised_at=work.now,
            ends_at=ends_at,
        )
        work.db.add(alert)
        work.then(log.warning, "Alert: %s", text_of(work, alert))
        _tell(work, alert)
        hooks.ALERT_RAISED.send(work, alert)


def clear(work: Work, kind: AlertKind, subject: str = "", *, has_recovered: bool = True) -> None:
    """Cheap enough to call on every success."""
    if (key := _key(kind, subject)) in work.hub.troubles.keys:
        with work.contained(f"Clearing the alert {kind}"):
            if alert := work.db.get(Alert, key):
                end(work, alert, has_recovered=has_recovered)


def end(work: Work, alert: Alert, *, has_recovered: bool = True) -> None:
    work.db.delete(alert)
    if alert.is_told:
        alert_cards.close(work, alert, with_news=has_recovered and not is_muted(work, alert.kind))


def hold(
    work: Work, kind: AlertKind, ongoing: Mapping[str, Mapping[str, str]], *, unknown: set[str]
) -> None:
    """Make these subjects, with their values, the open ones of a kind. The `unknown` may stay."""
    for subject, values in ongoing.items():
        sound(work, kind, subject, bot=None, lasts=None, offers=(), **values)
    for alert in alerts.still_open(work.db):
        if alert.kind == kind and alert.subject not in {*ongoing, *unknown}:
            end(work, alert)


def review(work: Work) -> None:
    """End what has run out, and tell what a mute, or the want of an owner, had held back."""
    found = alerts.still_open(work.db)
    work.hub.troubles.keys = {alert.key for alert in found}
    for alert in found:
        with work.contained(f"Reviewing the alert {alert.key}"):
            if alert.ends_at is not None and alert.ends_at <= work.now:
                end(work, alert, has_recovered=False)
            elif not alert.is_told:
                _tell(work, alert)


def is_open(work: Work, kind: AlertKind, subject: str = "") -> bool:
    return work.db.get(Alert, _key(kind, subject)) is not None


def is_muted(work: Work, kind: str) -> bool:
    muted = {*work.config.alerts.mute, *(each.kind for each in alerts.mutes(work.db, work.now))}
    return bool(muted & {kind, "all"})


def text_of(work: Work, alert: Alert) -> str:
    """In English, for the log and for other programs."""
    return work.config.mask.text(alert_cards.what_happened(alert, Words("en")))


def _tell(work: Work, alert: Alert) -> None:
    alert.is_told = not is_muted(work, alert.kind) and alert_cards.post(work, alert)


def _key(kind: str, subject: str) -> str:
    return f"{kind}:{subject}"
