"""Gives a request a place of its own: a private group, a topic, or a new thread.

These are stored jobs that hold the person's next messages, so a crash at any step makes exactly one
place, and what they write there at once is not missed.
"""

import asyncio
import logging
from dataclasses import replace

from bot.base import retries
from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Markdown
from bot.core import posts
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, awaiting_delivery, schedule
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.router import routing, seats
from bot.router.admission import admit, assign_member, check_request
from bot.router.call import Call
from bot.sessions import choices, lifecycle
from bot.sessions.excerpts import as_typed
from connectors.base import Connector, Group, Groups, Sent
from connectors.card import Card, Quote
from connectors.errors import ConnectorError, Refused, TryAgain
from connectors.markdown import literal
from connectors.model import Message
from connectors.topics import Topics
from storage import chats, outbox
from storage.tables import Session, SessionGroup, new_id
from storage.tables.askers import Origin

log = logging.getLogger(__name__)

DEADLINE = 90.0
MAX_QUOTED = 1000


def start_anew(call: Call, text: str, *, origin: Origin = Origin.MESSAGE) -> str:
    """Run a request where the chat's sessions live. One that left no message is posted first."""
    if (message := call.message) and _gets_topic(call, message):
        return _start_topic(call, text, origin=origin)
    if not message or message.is_visible:
        return admit(call, text, origin=origin)
    if _needs_thread(call, message):
        return start_thread(call, text, call.place, origin=origin)
    check_request(call, text)
    # Someone else's words are not repeated, or an agent would later read them as ours.
    kind, request = "request" if text else "handover", as_typed(text, origin, call.i18n)
    posts.show(call.tx, call.place, key := new_id(), _introduction(call, kind, request))
    job = CreateThread(call.place.bot, message, text, key, origin=origin, stays=True)
    schedule(call.tx, job, call.requester, holds=True)
    return "posting the request"


def post_if_invisible(call: Call, text: str) -> str | None:
    """Show a request that left no message, and return the post's key for `below_post`."""
    if not call.message or call.message.is_visible:
        return None
    kind = "topic" if _needs_thread(call, call.message) else "request"
    introduction = _introduction(call, kind, as_typed(text, Origin.COMMAND, call.i18n))
    posts.show(call.tx, call.place, key := new_id(), introduction)
    return key


async def until_posted(gateway: Gateway, bot: str, key: str) -> None:
    if sender := gateway.senders.get(bot):
        async with awaiting_delivery():
            await sender.settled(key)


def below_post(call: Call, key: str) -> Call:
    """Move a call into its post's thread, if the chat's sessions live in threads."""
    assert call.message
    if not ((row := outbox.get(call.tx.db, key)) and row.sent):
        raise Refusal("not_in_chat")
    sent = decode(row.sent, Sent)
    there = Place(call.place.bot, sent.chat, sent.id)
    return _move(call, there) if _needs_thread(call, call.message) else call


def _needs_thread(call: Call, message: Message) -> bool:
    policy = routing.policy_of(call.tx, call.place, is_direct=message.is_direct)
    return policy.mode != "chat" and not message.thread


def start_apart(call: Call, text: str, *, fork_of: str | None = None) -> str:
    """Start a session in a new topic, or else in a new thread, or else in a new group."""
    if _offers_topics(call):
        return _start_topic(call, text, fork_of=fork_of)
    if posts.limits_of(call.tx, call.place.bot).has_threads:
        return start_thread(call, text, call.place, fork_of=fork_of)
    return start_group(call, text, fork_of=fork_of)


def start_group(
    call: Call, text: str, *, fork_of: str | None = None, origin: Origin = Origin.MESSAGE
) -> str:
    assert call.message
    return _create(call, CreateGroup(call.place.bot, call.message, text, fork_of, origin))


def _start_topic(
    call: Call, text: str, *, fork_of: str | None = None, origin: Origin = Origin.MESSAGE
) -> str:
    assert call.message
    job = CreateGroup(call.place.bot, call.message, text, fork_of, origin, in_its_chat=True)
    return _create(call, job)


def _create(call: Call, job: "CreateGroup") -> str:
    check_request(replace(call, latest=None), job.text)
    schedule(call.tx, job, call.requester, holds=True)
    return "group"


def _gets_topic(call: Call, message: Message) -> bool:
    """Whether a request would begin a thread, in a chat that offers a topic instead."""
    if message.thread or not _offers_topics(call) or call.open_sessions:
        return False
    return routing.policy_of(call.tx, call.place, is_direct=message.is_direct).mode == "thread"


def _offers_topics(call: Call) -> bool:
    connector = call.tx.bots[call.place.bot].connector
    return isinstance(connector, Topics) and connector.offers_topics(call.place.chat)


def start_thread(
    call: Call,
    text: str,
    place: Place,
    *,
    fork_of: str | None = None,
    origin: Origin = Origin.MESSAGE,
) -> str:
    """Start a thread in `place`'s chat: under the message if possible, or under a new post."""
    message = call.message
    assert message
    if place.chat == message.chat and message.is_visible and call.is_top_level:
        return _begin(_move(call, replace(place, thread=message.id)), text, fork_of, origin)
    check_request(replace(call, latest=None), text)
    key = new_id()
    introduction = _introduction(call, "topic", as_typed(text, origin, call.i18n))
    posts.show(call.tx, replace(place, thread=None), key, introduction)
    job = CreateThread(place.bot, message, text, key, fork_of, origin)
    schedule(call.tx, job, call.requester, holds=True)
    return "thread"


class CreateGroup(Job, frozen=True, tag="birth"):
    bot: str
    message: Message
    text: str
    fork_of: str | None = None
    origin: Origin = Origin.MESSAGE
    in_its_chat: bool = False
    """It is a topic of the message's chat, which stands in for a thread, and is not private."""

    @property
    def name(self) -> str:
        return lifecycle.title_for(self.text or " ".join(a.name for a in self.message.attachments))

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return self.end
        try:
            async with asyncio.timeout(DEADLINE):
                group: Group = await retries.briefly(TryAgain)(self._create, bot.connector, key)
        except (ConnectorError, TimeoutError) as error:
            reason = str(error) or "timed out"
            return lambda tx: self._fall_back(Call.of(tx, self.bot, self.message), reason)
        return lambda tx: self._move_in(Call.of(tx, self.bot, self.message), group, key)

    async def _create(self, connector: Connector, key: str) -> Group:
        if self.in_its_chat and isinstance(connector, Topics):
            return await connector.create_topic(self.message.chat, name=self.name, key=key)
        if self.in_its_chat or not isinstance(connector, Groups):
            raise Refused("this platform lets no bot make one")
        return await connector.create_group(name=self.name, person=self.message.sender.id, key=key)

    def _move_in(self, call: Call, group: Group, key: str) -> None:
        tx, there = call.tx, Place(self.bot, group.chat)
        tx.db.add(
            SessionGroup(
                bot=self.bot,
                chat=group.chat,
                key=key,
                name=self.name,
                person=call.sender.id,
                born_in=call.place.chat,
                active_at=tx.now,
            )
        )
        choices.inherit(tx, call.home, settings := chats.editable(tx.db, self.bot, group.chat))
        if self.in_its_chat:  # People talk in it as they would in a thread.
            policy = routing.policy_of(tx, call.place, is_direct=self.message.is_direct)
            settings.mention = "always" if policy.mention == "always" else None
            settings.when_busy = tx.settings(call.place).when_busy
        request, name = (as_typed(it, self.origin, call.i18n) for it in (self.text, self.name))
        posts.say(
            tx, there, _introduction(call, "own_topic" if group.is_topic else "group", request)
        )
        posts.say(tx, call.place, _pointer(call, group, name))
        _run(_move(call, there), self.text, self.fork_of, self.origin)

    def _fall_back(self, call: Call, reason: str) -> None:
        place = call.place
        if self.in_its_chat:
            log.info("The chat %s got a thread in place of a topic: %s", place.chat, reason)
        else:
            posts.say(call.tx, place, call.i18n.markdown("group.failed", reason=reason))
            if not self.message.is_direct:
                place = Place(self.bot, call.sender.id, to_person=True)
        if posts.limits_of(call.tx, self.bot).has_threads:
            call.attempt(
                lambda: start_thread(
                    call, self.text, place, fork_of=self.fork_of, origin=self.origin
                )
            )
        else:
            _run(call, self.text, self.fork_of, self.origin)


class CreateThread(Job, frozen=True, tag="topic"):
    bot: str
    message: Message
    text: str
    root: str
    """The key of the post that the thread hangs from."""
    fork_of: str | None = None
    origin: Origin = Origin.MESSAGE
    stays: bool = False
    """The post only shows the request, which then runs where it was made."""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if self.bot not in gateway.senders:
            return lambda tx: None
        await until_posted(gateway, self.bot, self.root)
        return self.end

    def end(self, tx: Transaction) -> None:
        call, row = Call.of(tx, self.bot, self.message), outbox.get(tx.db, self.root)
        if not (row and row.sent) and not self.message.is_visible:
            call.refuse(Refusal("not_in_chat"))  # Or the turn would run where nobody sees it.
            return
        if row and row.sent and not self.stays:
            sent = decode(row.sent, Sent)
            call = _move(call, Place(self.bot, sent.chat, sent.id))
        _run(call, self.text, self.fork_of, self.origin)


def _move(call: Call, place: Place) -> Call:
    """Move a call to another place, together with its team."""
    if call.team:
        seats.establish(call.tx, place, call.team)
    return call.moved_to(place)


def _begin(call: Call, text: str, fork_of: str | None, origin: Origin) -> str:
    call = replace(call, may_start=True)
    if fork_of and not call.open_session:
        original = call.tx.db.get_one(Session, fork_of)
        call = call.to(original.seat or original.agent) if call.team else call
        call = replace(
            call, latest=assign_member(call, lifecycle.fork(call.tx, original, call.home, text))
        )
    return admit(call, text, origin=origin)


def _run(call: Call, text: str, fork_of: str | None, origin: Origin) -> None:
    def queue_it() -> str:
        call.require(Role.GUEST)  # They may have lost their grant while the place was made.
        return _begin(call, text, fork_of, origin)

    call.attempt(queue_it)


def _pointer(call: Call, group: Group, name: str) -> str:
    if not group.is_topic:
        return call.i18n.markdown("group.link", name=name, url=Markdown(group.link))
    shown = f"[{literal(name)}]({group.link})" if group.link else f"**{literal(name)}**"
    return call.i18n.markdown("group.topic_link", name=Markdown(shown))


def _introduction(call: Call, kind: str, text: str) -> Card:
    i18n = call.i18n
    body = text if len(text) <= MAX_QUOTED else f"{text[:MAX_QUOTED]}…"
    quote = Quote(title=i18n.plain("group.request"), body=body) if body else None
    return Card(quote=quote, notes=(i18n.note(f"group.{kind}_introduction", who=call.sender),))
