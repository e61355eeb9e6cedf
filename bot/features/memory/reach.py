"""Where each fact applies: which ones a turn is given, and which ones a person is shown."""

from bot.base.roles import Role
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import workspace_key
from bot.router import routing
from bot.router.call import Call
from bot.sessions import choices, lifecycle, placement, steerers
from connectors.topics import Topics
from storage import chats, facts
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.facts import Fact

_OF_A_PERSON = Origin.MESSAGE, Origin.COMMAND, Origin.PLAN, Origin.CONTINUE, Origin.FALLBACK


def chat_of(tx: Transaction, bot: str, chat: str) -> str:
    """The chat whose facts hold here. A topic that we made stands in for one of its threads."""
    makes_topics = bot in tx.bots and isinstance(tx.bots[bot].connector, Topics)
    while makes_topics and (topic := chats.session_group(tx.db, bot, chat)):
        chat = topic.born_in
    return chat


def workspace_of(call: Call) -> str | None:
    """The workspace of the caller's session, or else the one that their next would have."""
    if (session := call.open_session) and (spec := lifecycle.checkout_of(session)):
        return workspace_key(spec)
    chosen = choices.workspace(call.tx, call.home)
    return placement.name_of(*chosen) or chosen[1].path if chosen else None


def is_members_own(tx: Transaction, turn: Turn) -> bool:
    """Whether a member asked for a turn themselves, and no trigger, flow or agent did."""
    is_asked = turn.person and turn.origin in _OF_A_PERSON and not (turn.source or turn.depth)
    return bool(is_asked) and steerers.least_role(tx, turn) >= Role.MEMBER


def for_turn(tx: Transaction, turn: Turn, session: Session) -> list[Fact]:
    if session.has_outside_code:
        return []  # That code could have the agent publish them.
    spec = None if session.guest else lifecycle.checkout_of(session)
    person = turn.person if is_members_own(tx, turn) else None
    found = _at(tx, Place.of(session), workspace_key(spec) if spec else None, person)
    return [
        fact
        for fact, is_from_here in found
        if is_from_here or fact.scope != "me" or session.is_direct
    ]


def for_caller(call: Call) -> list[Fact]:
    """The facts that may be shown where the caller is. Others can read a reply in a group."""
    is_direct = bool(call.message and call.message.is_direct)
    workspace, person = (None, None) if call.guest else (workspace_of(call), call.sender.id)
    return [
        fact
        for fact, is_from_here in _at(call.tx, call.place, workspace, person)
        if is_from_here or not fact.is_personal or is_direct
    ]


def _at(
    tx: Transaction, place: Place, workspace: str | None, person: str | None
) -> list[tuple[Fact, bool]]:
    """A place's facts and all of a person's own, each with whether it was added there."""
    here = {chat := chat_of(tx, place.bot, place.chat)}
    found = facts.of(tx.db, place.bot, chat, workspace=workspace, person=person)
    if direct := _stands_in_for(tx, Place(place.bot, chat), person):
        here.add(direct)
        found += (fact for fact in facts.of(tx.db, place.bot, direct) if fact.author == person)
    return [(fact, fact.chat in here) for fact in sorted(found, key=lambda fact: fact.number)]


def _stands_in_for(tx: Transaction, place: Place, person: str | None) -> str | None:
    """The direct chat that a person's group was made for, if all of its sessions get one."""
    group = chats.session_group(tx.db, place.bot, place.chat)
    if not (group and group.person == person and place.bot in tx.bots):
        return None
    policy = routing.policy_of(tx, Place(place.bot, group.born_in), is_direct=True)
    return group.born_in if policy.mode == "group" else None
