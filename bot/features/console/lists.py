"""The plain lists: schedules, people, the audit log, undelivered replies and ignored events."""

import re
from typing import Any

from bot.base import time_labels
from bot.base.codec import decode
from bot.base.timing import Timing
from bot.base.translations import Translator
from bot.core import access
from bot.core.delivery.pending_message import Content
from bot.core.transaction import Transaction
from bot.features.console.exports import audit_entry
from bot.features.console.views import PAGE, Json, View, opening, person
from connectors.model import Address
from storage import console
from storage.tables import Grant, Inbound
from storage.tables.schedules import Schedule

REQUESTS_FOR = 7 * 86400


async def schedules(view: View) -> Json:
    return await view.listing(
        "schedules",
        lambda db, span: console.schedules(db, view.visitor.bot, span),
        lambda tx, row: _schedule(tx, row.Schedule, view.i18n),
    )


async def people(view: View) -> Json:
    now = await view.read(lambda tx: tx.now)
    bots = [name for name in view.gateway.bots if view.visitor.sees(name)]
    grants = await view.listing(
        "grants",
        lambda db, span: console.grants(db, view.visitor.bot, span, now=now),
        lambda tx, row: _grant(tx, row.Grant),
    )
    return {"bots": await view.read(lambda tx: [_bot(tx, name) for name in bots]), **grants}


async def audit(view: View) -> Json:
    text = view.search

    def show(tx: Transaction, row: Any) -> Json:
        entry = row.AuditEntry
        bot = tx.bots.get(entry.bot)
        detail = bot.names.in_place_of_ids(entry.detail) if bot else entry.detail
        return audit_entry(entry) | {"person": person(tx, entry.bot, entry.actor), "detail": detail}

    return await view.listing(
        "entries", lambda db, span: console.audit(db, view.visitor.bot, span, text=text), show
    )


async def undelivered(view: View) -> Json:
    state = view.choice("state", "failed", "pending")
    return await view.listing(
        "replies",
        lambda db, span: console.outbound(db, view.visitor.bot, span, state=state),
        _reply,
    )


async def ignored(view: View) -> Json:
    bot, text = view.visitor.bot, view.search
    only_ignored = view.choice("state", "ignored", "all") == "ignored"
    return await view.listing(
        "events",
        lambda db, span: console.inbound(db, bot, span, text=text, only_ignored=only_ignored),
        lambda tx, row: _event(tx, row.Inbound, view.i18n),
    )


def _schedule(tx: Transaction, schedule: Schedule, i18n: Translator) -> Json:
    rule, last = time_labels.rule(decode(schedule.timing, Timing), i18n), schedule.last_result
    return {
        "id": schedule.id,
        "name": schedule.name,
        "task": opening(tx, schedule.task, 300),
        "rule": re.sub(r"\\(.)|`", r"\1", rule).strip(),
        "zone": decode(schedule.timing, Timing).zone,
        "bot": schedule.bot,
        "chat": schedule.chat,
        "author": person(tx, schedule.bot, schedule.author),
        "next_at": schedule.next_at,
        "paused_for": schedule.paused_for and i18n.plain(f"paused.{schedule.paused_for}"),
        "last_at": schedule.last_at,
        "last_result": last
        and (i18n.catalogue.get(f"result.{last}") or i18n.plain(f"state.{last}")),
    }


def _bot(tx: Transaction, bot: str) -> Json:
    asked = console.open_requests(tx.db, bot, since=tx.now - REQUESTS_FOR, limit=PAGE)
    return {
        "name": bot,
        "owners": [person(tx, bot, owner) for owner in access.owners(tx, bot)],
        "members": [person(tx, bot, member) for member in tx.bots[bot].config.members],
        "requests": [
            {
                "id": request.id,
                "person": person(tx, bot, request.person, request.name),
                "is_external": request.is_external,
                "created_at": request.created_at,
            }
            for request in asked
        ],
    }


def _grant(tx: Transaction, grant: Grant) -> Json:
    return {
        "bot": grant.bot,
        "person": person(tx, grant.bot, grant.person, grant.name),
        "role": grant.role,
        "turns": grant.turns,
        "expires_at": grant.expires_at,
    }


def _reply(tx: Transaction, row: Any) -> Json:
    reply, text = row.Outbound, ""
    content = decode(row.card or b"{}", Content)
    if card := content.card:
        notes = (part if isinstance(part, str) else part.handle for n in card.notes for part in n)
        text = card.text or "".join(notes) or (card.status.label if card.status else "")
    return {
        "key": reply.key,
        "state": reply.state,
        "bot": reply.bot,
        "chat": decode(reply.address, Address).chat,
        "is_file": not content.card,
        "text": opening(tx, content.file.name if content.file else text, 200),
        "error": reply.error,
        "created_at": reply.created_at,
    }


def _event(tx: Transaction, event: Inbound, i18n: Translator) -> Json:
    reason = re.sub(r"\W+", "_", (event.outcome or "").partition(": ")[2])
    return {
        "seq": event.seq,
        "bot": event.bot,
        "chat": event.chat,
        "kind": event.kind.lower(),
        "sender": person(tx, event.bot, event.sender),
        "outcome": event.outcome,
        "advice": i18n.catalogue.get(f"why.{reason}"),
        "received_at": event.received_at,
    }
