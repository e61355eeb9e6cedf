"""Fetches what a message needs before its turn can run, while the turn holds its place."""

from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from msgspec.structs import replace

from bot.config.bots import WhenBusy
from bot.core import posts
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions import attachments, busy, card, chat_history, context, queue, quotes, talk
from bot.sessions.handover import Handover, reason_for, wait_out_outage
from connectors.base import History
from connectors.model import Address, Message
from storage import sessions, turns
from storage.tables import Turn
from storage.tables.askers import Origin

MAX_EARLIER = 50
MAX_READ = 500
"""How far back a thread is read to reach its first message."""

_MISSING = {
    "quote": "What the message quotes or forwards is missing: it could not be fetched.",
    "thread": "The earlier messages of this thread are missing: they could not be fetched.",
}


def describe(tx: Transaction, turn: Turn, message: Message, bot: Connection) -> None:
    turn.prompt = context.with_names(turn.prompt, message.mentions, bot.names)
    if turn.origin is not Origin.COMMAND:
        turn.context += context.speaker(message.sender, bot.names)
        turn.context += context.unreadable_part(message)
        turn.context += "" if message.is_visible or turn.prompt else context.HANDED_OVER
        place, what = Place(bot.name, message.chat), "what the message quotes or forwards"
        turn.context += chat_history.of_quotes(tx, place, what, message.quoted)


@dataclass(slots=True)
class _Fetched:
    message: Message
    earlier: list[Message] = field(default_factory=list)
    left_out: list[Message] = field(default_factory=list)
    missing: dict[str, Exception] = field(default_factory=dict)
    """By a key of `_MISSING`."""


class Prepare(Job, frozen=True, tag="prepare"):
    turn: str
    host: str
    bot: str
    message: Message
    converses: bool
    with_earlier: bool
    """Whether to fetch the thread's earlier messages, because the session has not heard them."""
    when_busy: WhenBusy
    heard: str | None = None
    """The last of them that it has heard."""

    deadline = 300 + attachments.MAX_FILES * attachments.ATTEMPTS * attachments.DEADLINE

    @property
    def lane(self) -> str:
        may_download = self.message.attachments or self.message.unfetched or self.with_earlier
        return "download" if may_download else "prepare"

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return lambda tx: self._release(tx, None, Handover(self.turn, self.host, {}))
        got = await self._fetch(bot)
        files = await Handover.to(gateway, self.turn, self.host, got.message, *got.earlier)
        got.message = files.add(got.message, is_request=True)
        got.earlier = files.add_all(got.earlier)
        for message in got.left_out:
            files.leave_out(message)
        await files.carry(gateway.hosts[self.host], bot, self.turn)
        wait_out_outage(bot, [*got.missing.values(), *files.errors])
        return lambda tx: self._release(tx, got, files)

    async def _fetch(self, bot: Connection) -> _Fetched:
        got = _Fetched(self.message)
        if isinstance(whole := await quotes.fetch(bot, self.message), Exception):
            got.missing["quote"] = whole
        else:
            got.message = whole
        if self.with_earlier and isinstance(bot.connector, History):
            where = Address(chat=self.message.chat, thread=self.message.thread)
            thread = await quotes.attempt(partial(bot.connector.history, where, limit=MAX_READ))
            if isinstance(thread, Exception):
                got.missing["thread"] = thread
            else:
                before = list(takewhile(self._is_earlier, thread))
                new = list(takewhile(lambda other: other.id != self.heard, reversed(before)))[::-1]
                got.left_out = new[1 : 1 - MAX_EARLIER]
                got.earlier = await quotes.complete(bot, new[:1] + new[1:][1 - MAX_EARLIER :])
        named = got.message.sender, *got.message.mentions
        await bot.names.learn(context.people_in([got.message]) if self.converses else named)
        return got

    def _is_earlier(self, other: Message) -> bool:
        """A request that left no message has no place in the thread, only a time."""
        message = self.message
        return other.id != message.id if message.is_visible else other.sent_at < message.sent_at

    def _release(self, tx: Transaction, got: _Fetched | None, files: Handover) -> None:
        if not (turn := _preparing(tx, self)):
            return
        place = card.place_of(sessions.of(tx.db, turn), turn)
        if got:
            describe(tx, turn, got.message, tx.bots[self.bot])
            what = "the earlier messages of this thread"
            if got.left_out:
                what += f", without the {len(got.left_out)} that follow the first"
            turn.context += chat_history.of_messages(tx, place, what, got.earlier)
            talk.note_told(tx, turn, {message.id for message in (*got.left_out, *got.earlier)})
            for kind, error in got.missing.items():
                i18n = tx.i18n(place)
                why = reason_for(i18n, error)
                posts.say(tx, place, i18n.note(f"turn.{kind}_missing", reason=why))
                turn.context += f"\n{_MISSING[kind]}"
        _queue(tx, turn, files)
        busy.on_arrival(tx, turn, self.when_busy)


def add_talk(tx: Transaction, turn: Turn) -> bool:
    """Tell a turn that would start now what people have said. True if it must wait for files."""
    if not talk.needs_fetching(messages := talk.unheard(tx, turn)):
        talk.tell(tx, turn, messages)
        return False
    session = sessions.of(tx.db, turn)
    turns.move(tx.db, turn, "preparing", has_files=True)
    job = FetchTalk(turn.id, session.host, session.bot, messages)
    schedule(tx, job, card.requester_of(tx, turn))
    card.draw(tx, turn)
    return True


class FetchTalk(Job, frozen=True, tag="fetch_talk"):
    turn: str
    host: str
    bot: str
    messages: list[Message]

    deadline = 300.0

    @property
    def lane(self) -> str:
        return "download"

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return lambda tx: self._release(tx, [], Handover(self.turn, self.host, {}))
        messages = await quotes.complete(bot, self.messages)
        files = await Handover.to(gateway, self.turn, self.host, *messages)
        messages = files.add_all(messages)
        await files.carry(gateway.hosts[self.host], bot, self.turn)
        wait_out_outage(bot, files.errors)
        return lambda tx: self._release(tx, messages, files)

    def _release(self, tx: Transaction, messages: list[Message], files: Handover) -> None:
        if turn := _preparing(tx, self):
            talk.tell(tx, turn, messages)
            _queue(tx, turn, files)


def _preparing(tx: Transaction, job: Prepare | FetchTalk) -> Turn | None:
    """The job's turn, if it still waits. If its session has moved, the job follows it."""
    if not (turn := turns.get(tx.db, job.turn)) or turn.state != "preparing":
        return None
    if (host := sessions.of(tx.db, turn).host) != job.host:
        schedule(tx, replace(job, host=host), card.requester_of(tx, turn))
        return None
    return turn


def _queue(tx: Transaction, turn: Turn, files: Handover) -> None:
    place = card.place_of(sessions.of(tx.db, turn), turn)
    files.record(turn)
    turn.context += files.for_agent(tx, place)
    files.tell_missing(tx, place)
    turns.move(tx.db, turn, "queued")
    queue.wait_or_start(tx, turn)
