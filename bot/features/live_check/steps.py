"""The steps of one check. Each returns if its call works, and otherwise raises the reason."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from bot.base.translations import Translator, code
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.features.live_check import answers
from bot.features.live_check.calls import Calls
from connectors.backlog import Backlog
from connectors.base import Details, History, Sent
from connectors.card import Button, Card, Status
from connectors.deletion import Deletion
from connectors.errors import ConnectorError, Refused, TryAgain
from connectors.model import Address, Attachment, Click, Event, Message
from connectors.reactions import ReactionRemoval, Reactions

FILE, CONTENT = "crewline-check.txt", b"Sent by crewline doctor --live.\n"
CONNECT_DEADLINE, RECONNECT_DEADLINE = 30.0, 5.0
"""Seconds for the first attempt to connect, and for further ones after it has failed."""
LOOK_EVERY = 0.05
HISTORY_LIMIT = 50


class Unsupported(Exception):
    """The platform has no such call."""


class Skipped(Exception):
    """The call cannot be tried."""


class NoEvent(Exception):
    """The click or the reply did not come."""


class Steps:
    def __init__(
        self,
        gateway: Gateway,
        bot: Connection,
        to: Address,
        *,
        owners: Sequence[str],
        wait: float,
        on_asked: Callable[[str], None],
        is_interrupted: Callable[[], bool],
    ) -> None:
        self._gateway, self._bot, self._connector = gateway, bot, bot.connector
        self._owners, self._wait, self._on_asked = owners, wait, on_asked
        self._is_interrupted = is_interrupted
        self._calls = Calls(bot, to)
        self._i18n = Translator(bot.config.language, bot.connector.limits.command_prefix)
        self._began = time.time()
        self._root: Sent | None = None
        self._in_thread: Sent | None = None
        self._has_file = False
        self._check: answers.Check | None = None
        self._question: Sent | None = None
        self._is_clicked = False
        self._reply: Message | None = None

    def observe(self, event: Event) -> None:
        check = self._check
        if not (check and isinstance(event, Click | Message) and event.sender.id in self._owners):
            return
        if isinstance(event, Click):
            self._is_clicked |= event.action == check.action
        elif check.is_answered_by(event):
            self._reply = event

    async def connect(self) -> None:
        bot = self._bot
        await self._until(bot.has_tried.is_set, CONNECT_DEADLINE)
        await self._until(lambda: bot.is_connected or bot.is_refused, RECONNECT_DEADLINE)
        if not bot.is_connected:
            raise ConnectorError(bot.problem or "The platform did not answer.")

    async def post(self) -> None:
        self._root = await self._calls.post(self._calls.to, self._card("posted", is_live=True))
        self._calls.to = Address(chat=self._root.chat)

    async def thread(self) -> None:
        if not self._connector.limits.has_threads:
            raise Unsupported("This platform has no threads.")
        thread = Address(chat=self._posted.chat, thread=self._posted.id)
        self._in_thread = await self._calls.post(thread, Card(text=self._text("in_thread")))

    async def reaction(self) -> None:
        if not isinstance(connector := self._connector, Reactions):
            raise Unsupported("This platform has no reactions.")
        chat, message = self._posted.chat, self._posted.id
        await self._calls.make("react", lambda: connector.react(chat, message, "taken"))
        if isinstance(removal := self._connector, ReactionRemoval):
            await self._calls.make("unreact", lambda: removal.unreact(chat, message, "taken"))

    async def upload(self) -> None:
        await self._calls.upload(self._inside, name=FILE, content=CONTENT)
        self._has_file = True

    async def edit(self) -> None:
        """Edit a live card and a finished one, since a platform may have a call for each."""
        await self._calls.edit(self._posted, self._card("edited", is_live=True))
        await self._calls.edit(self._posted, self._card("edited"))
        if self._in_thread:
            await self._calls.edit(self._in_thread, Card(text=self._text("edited_in_thread")))

    async def history(self) -> None:
        if not isinstance(self._connector, History):
            raise Unsupported("This platform lets no bot read a chat's history.")
        root = self._posted
        await self._find_in_history(Address(chat=root.chat), lambda said: said.id == root.id)
        if sent := self._in_thread:
            await self._find_in_history(self._inside, lambda said: said.id == sent.id)

    async def catch_up(self) -> None:
        if not isinstance(connector := self._connector, Backlog):
            raise Unsupported("This platform lets no bot look for the messages that it missed.")
        await self._calls.make("read", partial(connector.chats, limit=1))
        chat = Address(chat=self._posted.chat)
        await self._calls.make("read", partial(connector.missed, chat, since=self._began))

    async def click(self) -> None:
        check = await self._ask()
        if not await self._until(lambda: self._is_clicked, check.ends_at - time.time()):
            raise NoEvent(f"No owner's click came within {self._wait:g} s.")
        if self._question and not self._reply:
            with suppress(ConnectorError, TimeoutError):
                await self._calls.edit(self._question, self._request(check, is_clicked=True))

    async def reply(self) -> None:
        check = await self._ask()
        if await self._until(lambda: self._reply, check.ends_at - time.time()):
            return
        with suppress(ConnectorError, TimeoutError):
            await self._find_in_history(
                self._inside, lambda it: it.sender.id in self._owners and check.is_answered_by(it)
            )
            raise NoEvent("The reply is in the chat's history, but the platform sent no event.")
        raise NoEvent(f"No owner's reply came within {self._wait:g} s.")

    async def download(self) -> None:
        file = await self._file_to_download()

        async def read() -> bytes:
            content = b""
            async for piece in self._connector.download(file):
                content = (content + piece)[: 2 * len(CONTENT)]
            return content

        if await self._calls.make("read", read) != CONTENT and file.name == FILE:
            raise Refused("The file came back with other content than it was sent with.")

    async def clean_up(self) -> None:
        if not self._calls.has_sent:
            raise Skipped("Nothing was posted.")
        if self._check:
            ended = replace(self._check, ends_at=time.time())
            await answers.remember(self._gateway, self._bot, ended)
            take_held = partial(answers.take_held, bot=self._bot.name, chat=ended.chat)
            await self._gateway.transact(take_held)
        try:
            if not isinstance(self._connector, Deletion):
                raise Unsupported("This platform lets no bot delete its messages, so they stay.")
            await self._calls.delete_all(self._connector)
        except (ConnectorError, Unsupported):
            if card := self._question or self._root:
                with suppress(ConnectorError):
                    await self._calls.edit(card, Card(text=self._text("ended")))
            raise

    @property
    def _posted(self) -> Sent:
        if not self._root:
            raise Skipped("It needs a post.")
        return self._root

    @property
    def _inside(self) -> Address:
        """The check's thread, or its chat if it has none."""
        return Address(chat=self._posted.chat, thread=self._posted.id if self._in_thread else None)

    async def _ask(self) -> answers.Check:
        """Ask for the click and the reply, unless that is done."""
        if self._check and self._question:
            return self._check
        root = self._posted
        if not self._wait:
            raise Skipped("With --wait 0, nobody is asked.")
        if not self._bot.is_connected:
            raise Skipped("It needs a connection.")
        check = self._check = answers.Check(
            code=str(100_000 + secrets.randbelow(900_000)),
            chat=root.chat,
            thread=root.id,
            ends_at=time.time() + self._wait,
        )
        await answers.remember(self._gateway, self._bot, check)
        try:
            await self._calls.edit(root, self._request(check))
            self._question = root
        except (ConnectorError, TimeoutError):
            self._question = await self._calls.post(self._inside, self._request(check))
        self._on_asked(check.code)
        return check

    async def _file_to_download(self) -> Attachment:
        """A file that the reply holds or quotes, or else our own, from the history."""
        reply, where = self._reply, self._inside
        if reply and reply.unfetched and isinstance(self._connector, Details):
            reply = await self._calls.make("read", partial(self._connector.fetch, reply))
        if reply and reply.attachments:
            return reply.attachments[0]
        if self._has_file:
            with suppress(ConnectorError):
                return (await self._find_in_history(where, _own_file)).attachments[0]
        raise Skipped("It needs a reply to the bot's file, or a reply with a file attached.")

    async def _find_in_history(self, where: Address, is_it: Callable[[Message], bool]) -> Message:
        if not isinstance(connector := self._connector, History):
            raise Refused("This platform has no history.")

        async def look() -> Message:
            for message in await connector.history(where, limit=HISTORY_LIMIT):
                if is_it(message):
                    return message
            raise TryAgain("The history lacks a message that the bot has just posted.", after=1)

        return await self._calls.make("read", look)

    async def _until(self, condition: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not condition() and time.monotonic() < deadline:
            if self._is_interrupted():
                raise Skipped("The check was interrupted.")
            await asyncio.sleep(LOOK_EVERY)
        return bool(condition())

    def _text(self, key: str, **values: object) -> str:
        return self._i18n.markdown(f"live_check.{key}", **values)

    def _card(self, key: str, *, is_live: bool = False) -> Card:
        status = Status(label=self._i18n.plain("live_check.title"), tone="busy")
        return Card(status=status, text=self._text(key), is_live=is_live)

    def _request(self, check: answers.Check, *, is_clicked: bool = False) -> Card:
        if self._has_file and not isinstance(self._connector, History):
            where = "reply_to_file"  # Only such a reply can give us a file to download.
        else:
            where = "reply_in_thread" if self._in_thread else "reply_here"
        reply = self._text(where, code=code(check.code))
        button = Button(label=self._i18n.plain("live_check.button"), action=check.action)
        return Card(
            status=Status(label=self._i18n.plain("live_check.title"), tone="attention"),
            text=self._text("clicked" if is_clicked else "request", reply=reply),
            buttons=() if is_clicked else (button,),
        )


def _own_file(message: Message) -> bool:
    return any(file.name == FILE for file in message.attachments)
