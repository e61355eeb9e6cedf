"""Finds one person's sessions in every chat that they can still see."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from bot.base.deadlines import within
from bot.base.translations import one_line
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router.call import Call
from bot.router.hooks import WAITING_FOR
from bot.sessions import approvers, session_config
from connectors.base import Links
from connectors.errors import ConnectorError, Gone
from connectors.model import Address, Person
from storage import sessions, turns
from storage.tables import Session, Turn

log = logging.getLogger(__name__)

MAX_LISTED, MAX_CHATS, MAX_TURNS = 20, 30, 2000
DEADLINE = 10.0


@dataclass(frozen=True, slots=True, kw_only=True)
class Listed:
    id: str
    where: Address
    title: str
    agent: str
    state: str
    """`waiting` for this person, `open` or `closed`."""
    when: str
    link: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Found:
    sessions: Sequence[Listed]
    """Those that wait come first, and then the latest."""
    has_more: bool
    unchecked: int
    """The chats that are left out, because the platform would not say who is in them."""


async def find(gateway: Gateway, direct: Place, person: Person, words: str = "") -> Found:
    """Find the sessions that have all of these words. `direct` is the person's direct chat."""
    connector = gateway.bots[direct.bot].connector
    links = connector if isinstance(connector, Links) else None

    async def can_see(chat: str) -> bool | None:
        return chat == direct.chat or await _can_see(links, person, chat)

    matches = await gateway.transact(partial(_matches, direct, person, words.casefold().split()))
    chats = [*islice(dict.fromkeys(one.where.chat for one in matches), MAX_CHATS)]
    answers = await asyncio.gather(*map(can_see, chats))
    visible = {chat for chat, answer in zip(chats, answers, strict=True) if answer}
    matches = [one for one in matches if one.where.chat in visible]
    return Found(
        sessions=await asyncio.gather(*(_linked(links, one) for one in matches[:MAX_LISTED])),
        has_more=len(matches) > MAX_LISTED,
        unchecked=answers.count(None),
    )


def _matches(direct: Place, person: Person, words: list[str], tx: Transaction) -> list[Listed]:
    asked = sessions.asked_in(tx.db, direct.bot, person.id, limit=MAX_TURNS)
    waiting = dict.fromkeys(_waiting_for(Call.at(tx, direct, person), set(asked)))
    matches = []
    for session in sessions.by_ids(tx.db, [*dict.fromkeys((*waiting, *asked))]):
        at, requests = asked.get(session.id, (session.created_at, ""))
        text = f"{session.title} {session.workspace or ''} {session.agent} {requests}".casefold()
        if all(word in text for word in words):
            state = "open" if session.state == "open" else "closed"
            listed = Listed(
                id=session.id[:8],
                where=Place.of(session).address,
                title=one_line(session.title) or "…",
                agent=session.agent,
                state="waiting" if session.id in waiting else state,
                when=f"{tx.config.local(at):%Y-%m-%d %H:%M}",
            )
            matches.append(listed)
    return matches


def _waiting_for(call: Call, own: set[str]) -> Iterator[str]:
    """The ids of the sessions that cannot go on until the caller acts."""
    tx = call.tx
    for turn in sessions.halted_turns(tx.db, call.place.bot):
        if _waits(call, sessions.of(tx.db, turn), turn, is_own=turn.session_id in own):
            yield turn.session_id
    for find in tx.registry.listeners(WAITING_FOR):
        yield from find(call)


def _waits(call: Call, session: Session, turn: Turn, *, is_own: bool) -> bool:
    pending = [one for one in turns.approvals(call.tx.db, turn.id) if one.verdict == "pending"]
    if all(request.is_question for request in pending):
        return turn.asker == call.sender.id
    askers = approvers.askers_of(call.tx, turn)
    if approvers.objection(call.tx, session, call.sender.id, call.role, askers=askers):
        return False
    workspace = session_config.workspace_of(call.tx.config, session)
    return is_own or bool(workspace and call.sender.id in workspace.approvers)


async def _can_see(links: Links | None, person: Person, chat: str) -> bool | None:
    """Whether the person can see the chat, or None if the platform will not say."""
    try:
        return await within(DEADLINE, links.can_see(person.id, chat)) if links else None
    except Gone:
        return False
    except (ConnectorError, TimeoutError) as error:
        log.warning("Could not tell who is in %s: %r", chat, error)
        return None


async def _linked(links: Links | None, listed: Listed) -> Listed:
    try:
        link = await within(DEADLINE, links.link_to(listed.where)) if links else ""
    except (ConnectorError, TimeoutError) as error:
        log.warning("Could not get a link to %s: %r", listed.where, error)
        return listed
    return replace(listed, link=link)
