"""An alert as each owner sees it in their direct messages."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct

from bot.base.codec import decode
from bot.base.translations import Translator, one_line
from bot.core import access, posts
from bot.core.places import Place
from bot.core.transaction import Transaction
from connectors.card import MAX_LABEL, Button, Card, Quote, Status
from storage import outbox
from storage.tables.alerts import Alert

PREFIX = "alert-"
"""Starts the outbox key of each of these cards."""
MAX_DETAILS = 1000


class AlertButton(Struct, frozen=True):
    """A button. Its label is the catalogue's `button.<name>`, which may have a blank for `what`."""

    name: str
    target: str = ""
    what: str = ""


def what_happened(tx: Transaction, alert: Alert, i18n: Translator) -> str:
    return i18n.plain(f"alert.{alert.kind}", **blanks_of(tx, alert))


def post(tx: Transaction, alert: Alert) -> bool:
    """Send the alert to each owner, and return whether there was anyone to tell."""
    copies = list(_copies(tx, alert))
    for key, place in copies:
        posts.show(tx, place, key, _card(tx, alert, tx.i18n(place)))
    return bool(copies)


def close(tx: Transaction, alert: Alert, *, with_news: bool) -> None:
    """Mark the cards as over. Nobody is notified of an edit, so a recovery is also a new card."""
    for key, place in _copies(tx, alert):
        if not (row := outbox.get(tx.db, key)) or row.state == "failed":
            continue
        i18n = tx.i18n(place)
        time = i18n.duration(max(tx.now - alert.raised_at, 0))
        status = Status(label=i18n.plain("alerts.over", time=time), tone="neutral")
        past = replace(_card(tx, alert, i18n), status=status, buttons=())
        past = replace(past, notes=past.notes[:1])
        if not (with_news and f"recovery.{alert.kind}" in i18n.catalogue):
            posts.show(tx, place, key, past)
            continue
        news = Card(
            status=Status(label=i18n.plain("alerts.recovered", time=time), tone="success"),
            notes=(i18n.note(f"recovery.{alert.kind}", **blanks_of(tx, alert)),),
        )
        if row.message:
            posts.show(tx, place, key, past)
            posts.show(tx, place, f"{key}-over", news)
        else:  # The alert never got through, so one card tells the whole of it.
            posts.show(tx, place, key, replace(news, notes=past.notes + news.notes))


def _copies(tx: Transaction, alert: Alert) -> Iterator[tuple[str, Place]]:
    for bot in [alert.bot] if alert.bot in tx.bots else tx.bots:
        for owner in access.owners(tx, bot):
            key = posts.key_for(f"{PREFIX}{alert.id}", f"{bot} {owner}")
            yield key, Place(bot, owner, to_person=True)


def _card(tx: Transaction, alert: Alert, i18n: Translator) -> Card:
    blanks = blanks_of(tx, alert)
    details = blanks.get("details", "").strip()[:MAX_DETAILS]
    offers = *decode(alert.offers, list[AlertButton]), AlertButton("mute", alert.kind)
    return Card(
        status=Status(label=i18n.plain(f"alert_title.{alert.kind}"), tone="failure"),
        quote=Quote(title=_quote_title(alert, i18n), body=details) if details else None,
        notes=tuple(i18n.note(f"{part}.{alert.kind}", **blanks) for part in ("alert", "remedy")),
        buttons=tuple(
            Button(
                label=one_line(i18n.plain(f"button.{offer.name}", what=offer.what), MAX_LABEL),
                action=f"{offer.name}:{offer.target}",
            )
            for offer in offers
        ),
    )


def _quote_title(alert: Alert, i18n: Translator) -> str:
    return i18n.catalogue.get(f"details.{alert.kind}") or i18n.plain("alerts.details")


def blanks_of(tx: Transaction, alert: Alert) -> dict[str, str]:
    """What fills the blanks of the alert's sentences."""
    blanks = {"subject": alert.subject, **decode(alert.values, dict[str, str])}
    if alert.bot and "person" in blanks:
        blanks["person"] = tx.name_of(alert.bot, blanks["person"])
    return blanks
