"""Sending a file, reading the chat, and ending a quiet run without a word."""

import asyncio
from typing import Annotated

from msgspec import Meta

from bot.base import retries
from bot.core import posts
from bot.core.delivery.pending_message import File
from bot.core.feature import Feature
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.tools import ToolUse, gateway_tool
from bot.core.transaction import Transaction
from bot.link.messages import LOCAL, Failure
from bot.sessions import card, chat_history, quotes, tool_calls
from bot.sessions.handover import Handover
from connectors.base import History
from connectors.errors import ConnectorError, Refused, TryAgain
from connectors.model import Message
from storage import outbox, turns

DEADLINE = 45.0


@gateway_tool("send_file", posts=True, offered=lambda *_: False)
def _send_file(use: ToolUse, name: str) -> str:
    """The host offers it, and has read the file."""
    row = outbox.get(use.tx.db, card.key_of(use.turn.id))
    assert row
    posts.attach(use.tx, use.place, File(name, use.data), after=row, is_masked=True)
    return f"{name} is on its way to the chat."


@gateway_tool("nothing_to_report", harmless=True)
def _nothing_to_report(use: ToolUse) -> str:
    """End a quiet run without posting anything. Only for a request that says it is a quiet run."""
    if not use.turn.is_quiet:
        return "This turn is shown in the chat in any case, so give a short answer."
    use.turn.needs_no_answer = True
    return "Nothing of this turn will be posted. End it now."


@gateway_tool("read_chat", harmless=True)
def _read_chat(
    use: ToolUse, limit: Annotated[int, Meta(ge=1, le=100)] = 30, refetch: bool = False
) -> None:
    """Read the latest messages of the chat or thread where you were asked, with their files.

    A file that you were given before is only pointed to. If it is gone, set `refetch`.
    """
    job = ReadChat(use.call, use.place, limit, use.turn.id, use.session.host, refetch)
    schedule(use.tx, job, card.requester_of(use.tx, use.turn))


class ReadChat(Job, frozen=True, tag="read_chat"):
    call: str
    place: Place
    limit: int
    turn: str = ""
    host: str = LOCAL
    refetch: bool = False

    deadline = 300.0

    @property
    def lane(self) -> str:
        return "download"

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            messages = await self._read(gateway)
        except (ConnectorError, TimeoutError) as error:
            problem = f"The chat cannot be read: {error!r}"
            return lambda tx: tool_calls.answer(tx, self.call, problem, is_error=True)
        bot = gateway.bots[self.place.bot]
        messages = await quotes.complete(bot, messages)
        files = await Handover.to(gateway, self.turn, self.host, *messages)
        if self.refetch:
            files.forget_given()
        messages = files.add_all(messages)
        await files.carry(gateway.hosts[self.host], bot, self.call)
        return lambda tx: self._answer(tx, messages, files)

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        return tool_calls.fail(tx, self.call, failure)

    def _answer(self, tx: Transaction, messages: list[Message], files: Handover) -> None:
        if turn := turns.get(tx.db, self.turn):
            files.record(turn)
        text = chat_history.of_messages(tx, self.place, "the latest messages", messages)
        text += files.for_agent(tx, self.place)
        tool_calls.answer(tx, self.call, text.strip() or "There are no messages.")

    async def _read(self, gateway: Gateway) -> list[Message]:
        bot = gateway.bots.get(self.place.bot)
        if not (bot and isinstance(bot.connector, History)):
            raise Refused("this platform keeps no history")
        async with asyncio.timeout(DEADLINE):
            async for attempt in retries.briefly(TryAgain, attempts=3):
                with attempt:
                    messages = await bot.connector.history(self.place.address, limit=self.limit)
        return messages


FEATURE = Feature(tools=(_send_file, _nothing_to_report, _read_chat), jobs=(ReadChat,))
