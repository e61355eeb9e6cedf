"""The part of an agent's tools that needs the gateway. A call runs once; its answer is stored."""

import asyncio
from collections.abc import Callable
from typing import Annotated

from msgspec import Meta, ValidationError

from bot.base import retries
from bot.base.translations import Translator
from bot.core import posts
from bot.core.delivery.pending_message import File
from bot.core.jobs import Completion, Job, job, schedule
from bot.core.tools import ToolUse, gateway_tool, tools_of
from bot.core.transaction import Gateway, Place, Refusal, Transaction
from bot.link import messages as link
from bot.sessions import card, chat_history, host_commands
from connectors.base import History
from connectors.errors import ConnectorError, Refused, TryAgain
from connectors.model import Message
from storage import outbox, turns
from storage.tables import Session, ToolCall, Turn

DEADLINE = 45.0


def begin(tx: Transaction, turn: Turn, call: link.ToolCall) -> None:
    if tx.db.get(ToolCall, call.call):
        return
    tx.db.add(ToolCall(id=call.call, turn_id=turn.id))
    if posts := (tool := tools_of(tx).get(call.name)) and tool.posts:
        card.reveal(tx, turn)
    if posts and tx.db.get_one(Session, turn.session_id).opening:
        schedule(tx, Deferred(turn.id, call))
    else:
        _run(tx, turn, call)


def attempt(tx: Transaction, call: str, act: Callable[[], str | None]) -> None:
    """Whatever is refused, or breaks, changes nothing, and the agent is told why."""
    refusal = Refusal("internal")
    with tx.contained(f"The tool call {call}"):
        try:
            with tx.all_or_nothing():
                if (text := act()) is not None:
                    answer(tx, call, text)
                return
        except Refusal as error:
            refusal = error
    why = Translator("en").plain(f"refusal.{refusal.reason}", **refusal.values)
    answer(tx, call, why, is_error=True)


def _run(tx: Transaction, turn: Turn, call: link.ToolCall) -> None:
    use = ToolUse(tx, call.call, turn, tx.db.get_one(Session, turn.session_id), call.data)
    if not (tool := tools_of(tx).get(call.name)):
        answer(tx, call.call, "The gateway does not know this tool.", is_error=True)
        return
    try:
        arguments = tool.signature.bind(call.arguments)
    except ValidationError as error:
        answer(tx, call.call, f"Wrong arguments: {error}", is_error=True)
    else:
        attempt(tx, call.call, lambda: tool.handler(use, **arguments))


def answer(tx: Transaction, call: str, text: str, *, is_error: bool = False) -> None:
    if not (row := tx.db.get(ToolCall, call)):
        return  # Its turn ended so long ago that retention has taken it.
    row.answer, row.is_error = tx.config.mask.text(text), is_error
    if turn := turns.get(tx.db, row.turn_id):
        host_commands.send(tx, turn, host_commands.tool_answer(row))


@job("deferred_call")
class Deferred(Job, frozen=True):
    """A call that waits for its turn's thread."""

    turn: str
    call: link.ToolCall

    async def run(self, gateway: Gateway, key: str) -> Completion:
        await card.until_placed(gateway, self.turn)
        return self.end

    def end(self, tx: Transaction) -> None:
        if turn := turns.get(tx.db, self.turn):
            _run(tx, turn, self.call)


@gateway_tool("send_file", posts=True, offered=lambda *_: False)
def _send_file(use: ToolUse, name: str) -> str:
    """The host offers it, and has read the file."""
    row = outbox.get(use.tx.db, card.key_of(use.turn.id))
    assert row
    posts.attach(use.tx, use.place, File(name, use.data), after=row)
    return f"{name} is on its way to the chat."


@gateway_tool("nothing_to_report")
def _nothing_to_report(use: ToolUse) -> str:
    """End a quiet run without posting anything. Only for a request that says it is a quiet run."""
    if not use.turn.is_quiet:
        return "This turn is shown in the chat in any case, so give a short answer."
    use.turn.is_all_clear = True
    return "Nothing of this turn will be posted. End it now."


@gateway_tool("read_chat")
def _read_chat(use: ToolUse, limit: Annotated[int, Meta(ge=1, le=100)] = 30) -> None:
    """Read the latest messages of the chat or thread where you were asked."""
    schedule(use.tx, ReadChat(use.call, use.place, limit))


@job("read_chat")
class ReadChat(Job, frozen=True):
    call: str
    place: Place
    limit: int

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            messages = await self._read(gateway)
        except (ConnectorError, TimeoutError) as error:
            problem = f"The chat cannot be read: {error!r}"
            return lambda tx: answer(tx, self.call, problem, is_error=True)
        return lambda tx: self._answer(tx, messages)

    def _answer(self, tx: Transaction, messages: list[Message]) -> None:
        text = chat_history.of_messages(tx, self.place, "the latest messages", messages)
        answer(tx, self.call, text.strip() or "There are no messages.")

    async def _read(self, gateway: Gateway) -> list[Message]:
        bot = gateway.bots.get(self.place.bot)
        if not (bot and isinstance(bot.connector, History)):
            raise Refused("this platform keeps no history")
        async with asyncio.timeout(DEADLINE):
            async for attempt in retries.briefly(TryAgain, attempts=3):
                with attempt:
                    messages = await bot.connector.history(self.place.address, limit=self.limit)
        return messages
