"""`/sessions mine`: one person's sessions in every chat that they can still see."""

import asyncio
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from bot.base.deadlines import within
from bot.base.translations import Markdown, Translator, bullets, code, one_line
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.router.call import Call
from bot.router.hooks import WAITING_FOR
from bot.sessions import approvers, session_config
from connectors.base import Links
from connectors.errors import ConnectorError, Gone
from connectors.markdown import literal
from connectors.model import Address, Person
from storage import sessions, turns
from storage.tables import Session, Turn

log = logging.getLogger(__name__)

MAX_LISTED, MAX_CHATS, MAX_TURNS = 20, 30, 2000
DEADLINE = 10.0


@dataclass(frozen=True, slots=True)
class _Entry:
    where: Address
    title: str
    details: str
    """Markdown that follows the title."""


class FindSessions(Job, frozen=True, tag="find_sessions"):
    place: Place
    """The person's direct chat."""
    person: Person
    words: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.place.bot)):
            return self.end
        links = bot.connector if isinstance(bot.connector, Links) else None
        entries = await gateway.transact(self._entries)
        chats = [*islice(dict.fromkeys(entry.where.chat for entry in entries), MAX_CHATS)]
        answers = await asyncio.gather(*(self._can_see(links, chat) for chat in chats))
        visible = {chat for chat, answer in zip(chats, answers, strict=True) if answer}
        entries = [entry for entry in entries if entry.where.chat in visible]
        lines = await asyncio.gather(*(_line(links, entry) for entry in entries[:MAX_LISTED]))

        def answer(tx: Transaction) -> None:
            i18n = tx.i18n(self.place)
            parts = [
                bullets(lines) or i18n.markdown("mine.no_match" if self.words else "mine.none")
            ]
            if len(entries) > MAX_LISTED:
                parts.append(i18n.markdown("mine.more"))
            if None in answers:
                parts.append(i18n.markdown("mine.unchecked", count=answers.count(None)))
            posts.say(tx, self.place, "\n\n".join(parts), asker=self.person.id)

        return answer

    def _entries(self, tx: Transaction) -> list[_Entry]:
        """The sessions that match, in any chat: those that wait first, and then the latest."""
        call, words = Call.at(tx, self.place, self.person), self.words.casefold().split()
        asked = sessions.asked_in(tx.db, self.place.bot, self.person.id, limit=MAX_TURNS)
        waiting = dict.fromkeys(_waiting_for(call, set(asked)))
        entries = []
        for session in sessions.by_ids(tx.db, [*dict.fromkeys((*waiting, *asked))]):
            at, requests = asked.get(session.id, (session.created_at, ""))
            text = (
                f"{session.title} {session.workspace or ''} {session.agent} {requests}".casefold()
            )
            if all(word in text for word in words):
                state = "waiting" if session.id in waiting else session.state
                details = _details(
                    call.i18n, session, state, f"{tx.config.local(at):%Y-%m-%d %H:%M}"
                )
                entries.append(_Entry(Place.of(session).address, session.title, details))
        return entries

    async def _can_see(self, links: Links | None, chat: str) -> bool | None:
        """Whether the person can see the chat, or None if the platform will not say."""
        if chat == self.place.chat:
            return True
        try:
            return await within(DEADLINE, links.can_see(self.person.id, chat)) if links else None
        except Gone:
            return False
        except (ConnectorError, TimeoutError) as error:
            log.warning("Could not tell who is in %s: %r", chat, error)
            return None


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


def _details(i18n: Translator, session: Session, state: str, when: str) -> Markdown:
    key = f"mine.{'closed' if state == 'replaced' else state}"
    return i18n.markdown(key, id=code(session.id[:8]), agent=session.agent, when=when)


async def _line(links: Links | None, entry: _Entry) -> str:
    title, link = literal(one_line(entry.title)) or "…", ""
    try:
        link = await within(DEADLINE, links.link_to(entry.where)) if links else ""
    except (ConnectorError, TimeoutError) as error:
        log.warning("Could not get a link to %s: %r", entry.where, error)
    return f"[{title}]({link}) · {entry.details}" if link else f"{title} · {entry.details}"
