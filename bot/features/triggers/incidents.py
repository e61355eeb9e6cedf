"""Keeps the deliveries that have the same `thread_key` in one thread and one session."""

from bot.base.translations import one_line
from bot.core.api_tokens import digest
from bot.core.places import UNPOSTED, Place
from bot.core.transaction import Transaction
from connectors.card import Card
from storage import names
from storage.tables import Session
from storage.tables.askers import Asker
from storage.tables.triggers import TriggerMark


def mark_of(
    tx: Transaction, asker: Asker, place: Place, incident: str | None
) -> TriggerMark | None:
    return tx.db.get(TriggerMark, (asker.id, _key(tx, place, incident))) if incident else None


def place_for(
    tx: Transaction, place: Place, mark: TriggerMark | None, hook: str, title: str
) -> tuple[Place, Card | None]:
    """An incident's thread, or else the chat with the post that opens one."""
    if mark:
        session = tx.db.get_one(Session, mark.session_id)
        is_gone = session.opening and session.state != "open"
        if not (is_gone and (session.thread or "").startswith(UNPOSTED)):
            return Place(place.bot, place.chat, session.thread), None
    origin = tx.i18n(place).note("trigger.hook", name=hook)
    title = one_line(tx.config.mask.text(title))
    return place, Card(notes=((title,), origin) if title else (origin,))


def remember(
    tx: Transaction,
    asker: Asker,
    place: Place,
    incident: str | None,
    session: str,
    flow: str | None = None,
) -> None:
    if incident:
        key = _key(tx, place, incident)
        tx.db.merge(
            TriggerMark(asker=asker.id, key=key, session_id=session, flow_id=flow, at=tx.now)
        )


def _key(tx: Transaction, place: Place, incident: str) -> str:
    return digest(f"{names.first_name_of_bot(tx.db, place.bot)} {place.chat} {incident}")
