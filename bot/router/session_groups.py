"""Session groups after their creation: titles, reopening and archiving."""

import asyncio
import logging
from functools import partial

from bot.base.translations import one_line
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, awaiting_delivery, schedule
from bot.core.places import Place
from bot.core.supervision import supervise
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import budgets, confinement, lifecycle, session_config
from connectors.base import Groups
from connectors.errors import Gone, Refused
from storage import chats, sessions, turns
from storage.tables import Session, SessionGroup, Turn

log = logging.getLogger(__name__)

MAX_TITLE_ATTEMPTS = 3
TITLE_DEADLINE = 90.0
MAX_SWEEP_INTERVAL = 60.0

_TITLE_PROMPT = (
    "Write a title of at most six words for the request below, in the request's own language. "
    "Do not carry it out. Answer with the title alone.\n\n<request>\n{}\n</request>"
)


def note_turn(tx: Transaction, session: Session, turn: Turn) -> None:
    if not (group := chats.session_group(tx.db, session.bot, session.chat)):
        return
    group.active_at = tx.now
    if group.is_archived:
        group.is_archived = False
        rename(tx, group, group.name)
    agent = tx.config.agents.get(session.agent)
    if group.title == "wanted" and agent and agent.traits.converses:
        group.title, group.title_attempts = "asked", group.title_attempts + 1
        request = turn.prompt if group.title_attempts == 1 else f"{group.name}\n{turn.prompt}"
        is_confined = bool(session.sandbox) or confinement.is_due(tx, session, turn)
        job = GenerateTitle(session.id, session.host, session.agent, request[:2000], is_confined)
        schedule(tx, job)


def reopen(tx: Transaction, session: Session) -> Session | None:
    """Reopen a closed session, if possible, when a message comes in its session group."""
    if session.state != "closed" or not chats.session_group(tx.db, session.bot, session.chat):
        return None
    if session_config.agent_of(tx.config, session):
        session.state = "open"
        return session
    place = Place.of(session)
    posts.say(tx, place, tx.i18n(place).markdown("group.afresh", agent=session.agent))
    return None


def rename(tx: Transaction, group: SessionGroup, name: str) -> None:
    group.name = name
    schedule(tx, SyncGroup(group.bot, group.chat))


async def run_archiving(gateway: Gateway) -> None:
    async def repeat(bot: str, after: float) -> None:
        while True:
            await asyncio.sleep(min(after, MAX_SWEEP_INTERVAL))
            await gateway.transact(lambda tx: _archive_idle(tx, bot, after))

    limits = ((name, bot.config.archive_groups_after) for name, bot in gateway.bots.items())
    loops = (partial(repeat, name, after) for name, after in limits if after)
    await asyncio.gather(*(supervise(gateway, "Archiving groups", loop) for loop in loops))


def _archive_idle(tx: Transaction, bot: str, after: float) -> None:
    for group in chats.idle_session_groups(tx.db, bot, since=tx.now - after):
        inside = sessions.in_chat(tx.db, bot, group.chat, limit=100)
        if any(turns.unfinished(tx.db, session.id) for session in inside):
            group.active_at = tx.now
            continue
        for session in inside:
            if session.state == "open":
                lifecycle.close(tx, session, by="", state="closed", quietly=True)
        group.is_archived = True
        schedule(tx, SyncGroup(bot, group.chat))


class GenerateTitle(Job, frozen=True, tag="title"):
    session: str
    host: str
    agent: str
    request: str
    is_confined: bool = True

    async def run(self, gateway: Gateway, key: str) -> Completion:
        answer = link.Result()
        if agent := gateway.config.agents.get(self.agent):
            prompt = _TITLE_PROMPT.format(self.request)
            aside = link.Aside(
                session_config.agent_spec(gateway.config, self.agent, self.host),
                prompt,
                gateway.config.sandbox_for(agent) if self.is_confined else None,
            )
            try:
                answer = await gateway.hosts[self.host].request(
                    key, aside, link.Result, TITLE_DEADLINE
                )
            except link.Failed as error:
                log.warning("No title for session %s: %s", self.session, error)
        return lambda tx: self._end(tx, gateway.config.mask.record(answer))

    def give_up(self, tx: Transaction, failure: link.Failure) -> bool:
        self._end(tx, link.Result())
        return True

    def _end(self, tx: Transaction, answer: link.Result) -> None:
        line = answer.text.strip().partition("\n")[0].strip("#*\"'“”「」。. ")
        title = one_line(line, lifecycle.MAX_TITLE)
        session = tx.db.get_one(Session, self.session)
        for turn in turns.of_session(tx.db, session.id)[-1:]:
            turn.sqlmodel_update(budgets.totals_with(turn, budgets.priced(tx, answer)))
        group = tx.db.get_one(SessionGroup, (session.bot, session.chat))
        if group.title != "asked":
            return  # Someone has named it meanwhile.
        group.title = "settled" if title or group.title_attempts >= MAX_TITLE_ATTEMPTS else "wanted"
        if title:
            session.title = title
            rename(tx, group, title)


class SyncGroup(Job, frozen=True, tag="mirror"):
    """Updates a session group on the platform to match its row."""

    bot: str
    chat: str

    async def run(self, gateway: Gateway, key: str) -> Completion:
        bot = gateway.bots.get(self.bot)
        if bot and isinstance(bot.connector, Groups):
            try:
                await self._apply(gateway, bot.connector)
            except (Refused, Gone) as error:
                log.warning("%s: could not change the group %s: %s", self.bot, self.chat, error)
        return self.end

    async def _apply(self, gateway: Gateway, groups: Groups) -> None:
        async with awaiting_delivery():  # An archived group takes nothing more.
            await gateway.senders[self.bot].drain(self.chat)
        group = await gateway.transact(
            lambda tx: tx.db.get_one(SessionGroup, (self.bot, self.chat))
        )
        if group.is_archived:
            await groups.archive_group(group.chat, name=group.name)
        else:
            await groups.rename_group(group.chat, name=group.name, key=group.key)
