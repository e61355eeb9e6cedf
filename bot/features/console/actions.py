"""The console's buttons, which use the chat's gate, handlers and audit log."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct

from bot.base.codec import decode
from bot.base.roles import Role
from bot.config.model import WEB
from bot.core import api_limits
from bot.core.access import Rights
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.console.views import Json, View
from bot.features.console.visitors import Visitor
from bot.router import gate
from bot.router.call import Call
from bot.sessions import card
from connectors.card import MAX_ACTION
from connectors.http import Rejection, body_of
from connectors.model import Address, Person
from storage import outbox, sessions, turns
from storage.tables import AccessRequest, Approval, Session
from storage.tables.askers import Asker, AskerKind
from storage.tables.schedules import Schedule

MAX_BODY = 4096


class Press(Struct, forbid_unknown_fields=True):
    action: Annotated[str, Meta(max_length=MAX_ACTION, pattern=r"^[ -~]+\Z")]
    bot: str | None = None
    """The bot, for an action on a person, whose id means something to one bot only."""


async def act(view: View) -> Json:
    body = await body_of(view.request, limit=MAX_BODY, complaint="an action is a short text")
    if refusal := await view.read(partial(_press, view, api_limits.parse(body, Press))):
        reason = view.i18n.plain(f"refusal.{refusal.reason}", **refusal.values)
        raise Rejection(409, view.gateway.config.mask.text(reason))
    return {}


def _press(view: View, press: Press, tx: Transaction) -> Refusal | None:
    place = _place(tx, view.visitor, press)
    if not (place and view.visitor.sees(place.bot) and place.bot in tx.bots):
        raise Rejection(404, view.i18n.plain("console.gone"))
    call = _call(tx, view.visitor, place)
    refusal: Refusal | None = Refusal("internal")
    try:
        with tx.contained("A button of the console", Refusal):
            gate.press(call, press.action)
            refusal = None
    except Refusal as error:
        refusal = error
    tx.audit(place, call.sender.id, "console refused" if refusal else "console", press.action)
    return refusal


def _call(tx: Transaction, visitor: Visitor, place: Place) -> Call:
    if visitor.bot or place.bot == WEB:
        return Call.at(tx, place, visitor.person)
    # The token is the operator's, who owns every bot and has an id on none of their platforms.
    operator = Person(id=Asker.named(AskerKind.CONSOLE, visitor.person.id).id)
    return replace(Call.at(tx, place, operator), rights=Rights(Role.OWNER))


def _place(tx: Transaction, visitor: Visitor, press: Press) -> Place | None:
    """The place of what a button acts on. Only these buttons can be pressed in the console."""
    db, parts = tx.db, press.action.split(":")
    match parts:
        case ["stop" | "continue", turn]:
            return _place_of_turn(tx, turn)
        case ["allow" | "allow_turn" | "always" | "keep" | "deny", name] | ["answer", name, _] if (
            _is_choice(parts[2:])
        ):
            approval = db.get(Approval, name)
            return _place_of_turn(tx, approval.turn_id) if approval else None
        case ["close", name]:
            session = db.get(Session, name)
            return Place.of(session) if session else None
        case ["schedule", "pause" | "resume" | "run" | "delete", name, ""]:
            schedule = db.get(Schedule, name)
            return Place.of(schedule) if schedule else None
        case ["access", name, "hour" | "day" | "always" | "refuse"]:
            request = db.get(AccessRequest, name)
            return Place.of(request) if request else None
        case ["resend", key]:
            row = outbox.get(db, key)
            return Place(row.bot, decode(row.address, Address).chat) if row else None
        case ["revoke", _, *_] | ["mute", _]:
            return Place(press.bot or visitor.bot or WEB, "")
    raise Rejection(400, "the console has no such action")


def _is_choice(rest: list[str]) -> bool:
    return all(re.fullmatch("[0-9]{1,3}|done", part) for part in rest)


def _place_of_turn(tx: Transaction, turn_id: str) -> Place | None:
    turn = turns.get(tx.db, turn_id)
    return card.place_of(sessions.of(tx.db, turn), turn) if turn else None
