"""Fetches what a message needs before its turn can run, while the turn holds its place."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import takewhile
from typing import TypeVar

from bot.base import retries
from bot.config.bots import WhenBusy
from bot.core import posts
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions import attachments, busy, card, chat_history, context, queue
from connectors.base import Details, History
from connectors.errors import TryAgain
from connectors.model import Address, Message
from storage import turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

log = logging.getLogger(__name__)

T = TypeVar("T")

DEADLINE = 15.0
MAX_EARLIER = 50


def describe(tx: Transaction, turn: Turn, message: Message, bot: Connection) -> None:
    turn.prompt = context.with_names(turn.prompt, message.mentions, bot.names)
    if turn.origin is not Origin.COMMAND:
        turn.context += context.speaker(message.sender, bot.names)
        place, what = Place(bot.name, message.chat), "what the message quotes or forwards"
        turn.context += chat_history.of_quotes(tx, place, what, message.quoted)


class Prepare(Job, frozen=True, tag="prepare"):
    turn: str
    host: str
    bot: str
    message: Message
    converses: bool
    with_earlier: bool
    """Whether to fetch the thread's earlier messages, because the thread is new to us."""
    when_busy: WhenBusy

    deadline = 4 * DEADLINE + attachments.MAX_FILES * attachments.ATTEMPTS * attachments.DEADLINE

    @property
    def lane(self) -> str:
        return "download" if self.message.attachments or self.message.unfetched else "prepare"

    async def run(self, gateway: Gateway, key: str) -> Completion:
        if not (bot := gateway.bots.get(self.bot)):
            return lambda tx: self._release(tx, None, [], [])
        message, connector = self.message, bot.connector
        missing: list[tuple[str, Exception]] = []
        if message.unfetched and isinstance(connector, Details):
            message = await _or_else(partial(connector.fetch, message), message, missing)
        earlier: list[Message] = []
        if self.with_earlier and isinstance(connector, History):
            where = Address(chat=message.chat, thread=message.thread)
            earlier = await _or_else(partial(connector.history, where, limit=MAX_EARLIER), [], [])
            earlier = list(takewhile(lambda other: other.id != message.id, earlier))
        speakers = (message, *earlier) if self.converses else ()
        await bot.names.learn((*message.mentions, *context.people_in(speakers)))
        missing += await attachments.carry_all(
            gateway.hosts[self.host], connector, self.turn, message.attachments
        )
        is_cut_off = not (bot.is_connected or bot.is_refused)
        if is_cut_off and any(isinstance(error, TryAgain | TimeoutError) for _, error in missing):
            raise TryAgain("the bot is not connected")
        return lambda tx: self._release(tx, message, earlier, missing)

    def _release(
        self,
        tx: Transaction,
        message: Message | None,
        earlier: list[Message],
        missing: list[tuple[str, Exception]],
    ) -> None:
        turn = turns.get(tx.db, self.turn)
        if not turn or not turns.move(tx.db, turn, "queued"):
            return
        if message:
            bot, turn.has_files = tx.bots[self.bot], bool(message.attachments)
            describe(tx, turn, message, bot)
            place, what = Place(self.bot, message.chat), "the earlier messages of this thread"
            turn.context += chat_history.of_messages(tx, place, what, earlier)
        for name, error in missing:
            _tell_missing(tx, turn, name, error)
        queue.wait_or_start(tx, turn)
        busy.on_arrival(tx, turn, self.when_busy)


async def _or_else(
    call: Callable[[], Awaitable[T]], default: T, failures: list[tuple[str, Exception]]
) -> T:
    try:
        async with asyncio.timeout(DEADLINE):
            return await retries.briefly(TryAgain, attempts=2)(call)
    except Exception as error:
        log.warning("Could not fetch what belongs to a message: %r", error)
        failures.append(("", error))
        return default


def _tell_missing(tx: Transaction, turn: Turn, name: str, error: Exception) -> None:
    """Tell the person and the agent that a file, or with no `name` a quotation, is missing."""
    place = card.place_of(tx.db.get_one(Session, turn.session_id), turn)
    i18n, reason = tx.i18n(place), str(error) or type(error).__name__
    if isinstance(error, attachments.TooBig):
        limits = {"limit": attachments.MAX_MEGABYTES, "count": attachments.MAX_FILES}
        reason = i18n.plain("turn.file_too_big", **limits)
    key = "turn.file_missing" if name else "turn.quote_missing"
    posts.say(tx, place, i18n.note(key, name=name, reason=reason))
    what = f"The attached file {name!r}" if name else "What the message quotes or forwards"
    turn.context += f"\n{what} is missing: it could not be fetched."
