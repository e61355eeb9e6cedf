"""A stranger gets one polite answer, and the owners get a card to decide with."""

from bot.base.roles import Role
from bot.core import access, posts
from bot.core.places import Place
from bot.core.posts import mention
from bot.core.refusals import Decided, Refusal
from bot.core.transaction import Transaction
from bot.router.call import Call
from bot.sessions import choices
from connectors.card import Button, Card, Status, Tone
from connectors.model import Message, Person
from storage import chats, people
from storage.tables import AccessRequest

DAY = 86400
MAX_REQUESTS = 50
"""The most access requests in a day, from all strangers together."""
TERMS: dict[str, float | None] = {"hour": 3600, "day": DAY, "always": None}
REFUSE = "refuse"


def request_access(call: Call, message: Message) -> str:
    tx, place, person = call.tx, call.place, call.sender
    group = chats.session_group(tx.db, place.bot, place.chat)
    is_for_us = message.is_direct or message.mentions_bot or (group and group.person == person.id)
    if person.is_bot or not is_for_us:
        return "ignored: not a member"
    recent = people.requests_since(tx.db, place.bot, tx.now - DAY)
    if any(request.person == person.id and request.answer not in TERMS for request in recent):
        return "ignored: has asked for access already"
    if not access.owners(tx, place.bot) or len(recent) >= MAX_REQUESTS:
        key = "access.too_many" if recent else "access.no_owner"
        once = f"stranger {place.bot} {person.id} {tx.today}"
        posts.say(tx, place, call.i18n.markdown(key, id=person.id), once=once)
        return "refused: not a member"
    request = AccessRequest(
        bot=place.bot,
        person=person.id,
        name=person.name,
        is_external=person.is_external,
        chat=place.chat,
        thread=place.thread,
        created_at=tx.now,
    )
    tx.db.add(request)
    posts.say(tx, place, call.i18n.markdown("access.asked", id=person.id))
    _draw(tx, request)
    return "refused: not a member; the owners are asked"


def answer(call: Call, request_id: str, choice: str) -> None:
    """Record an owner's answer to an access request. Only the first answer counts."""
    tx = call.tx
    request = tx.db.get(AccessRequest, request_id)
    if not request or request.bot != call.place.bot:
        raise Refusal("late_forgotten")
    if request.answered_by:
        chosen = call.i18n.plain(f"button.{request.answer}")
        raise Decided("late_chosen", who=request.answered_by, what=chosen)
    request.answer, request.answered_by = choice, call.sender.id
    there = Place.of(request)
    person = Person(id=request.person, name=request.name, is_external=request.is_external)
    if choice not in TERMS:
        tx.audit(there, call.sender.id, "refuse access", person.id)
    elif access.rights_of(tx, there, person).role < Role.MEMBER:
        access.give(tx, there, person, Role.GUEST, by=call.sender.id, seconds=TERMS[choice])
    news = "access.let_in" if choice in TERMS else "access.turned_away"
    posts.say(tx, there, tx.i18n(there).note(news, who=person))
    _draw(tx, request)


def _draw(tx: Transaction, request: AccessRequest) -> None:
    person = Person(id=request.person, name=request.name)
    workspace = choices.for_guest(tx, Place(request.bot, request.chat))
    for owner in access.owners(tx, request.bot):
        place = Place(request.bot, owner, to_person=True)
        i18n = tx.i18n(place)
        notes = [i18n.note("access.request", who=person, id=person.id)]
        notes += [i18n.note("access.external")] if request.is_external else []
        notes += [i18n.note("access.guests_read", workspace=workspace)]
        buttons = tuple(
            Button(label=i18n.plain(f"button.{choice}"), action=f"access:{request.id}:{choice}")
            for choice in (*TERMS, REFUSE)
            if not request.answer
        )
        if request.answered_by:
            label, who = i18n.plain(f"button.{request.answer}"), mention(request.answered_by)
            notes += [i18n.note("access.answered", who=who, choice=label)]
        tone: Tone = "neutral" if request.answer else "attention"
        status = Status(label=i18n.plain("access.title"), tone=tone)
        card = Card(status=status, notes=tuple(notes), buttons=buttons)
        posts.show(tx, place, posts.key_for(f"access-{request.id}", owner), card)
