"""The web chat as the bot sees it."""

import asyncio
import hashlib
import re
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from typing import Literal

from aiohttp import web

from connectors.base import Context, Group, Limits, Listener, Sent
from connectors.card import Card
from connectors.errors import Gone, TryAgain
from connectors.http import TOKEN_CHECK_SECONDS, Guard
from connectors.model import Address, Attachment, Message
from connectors.web.api import ChatApi
from connectors.web.conversations import Conversations
from connectors.web.files import Files, file_ref
from connectors.web.guard import has_token, lasting_token
from connectors.web.intake import Intake, as_message
from connectors.web.records import ID, NOTICES, UNSTORED, Entry, File
from connectors.web.render import link_to, to_html
from connectors.web.server import serving
from connectors.web.settings import Settings


class WebConnector:
    limits = Limits(text_size=200_000, measure=len, edit_interval=0.1, has_threads=False)

    def __init__(self, settings: Settings, context: Context) -> None:
        self._settings = settings
        self._store = context.store
        self._conversations = Conversations(context.store)
        self._files = Files(context.store)
        self._mounted: dict[Guard, list[web.AbstractRouteDef]] = {"page": [], "site": [], "own": []}
        self._token = ""
        self._listener: Listener | None = None
        self.public_url = settings.public_url
        self.local_url: str | None = None

    @property
    def expiring_collections(self) -> Mapping[str, Literal["history", "uploads"]]:
        return {"messages/": "history", "chats": "history", "files": "uploads", "pieces": "uploads"}

    def mount(self, routes: Sequence[web.AbstractRouteDef], *, guard: Guard) -> None:
        if self._token:
            raise RuntimeError("routes must be mounted before the server starts")
        self._mounted[guard] += routes

    def has_token(self, request: web.Request) -> bool:
        return has_token(request, self._token)

    async def refresh_token(self) -> None:
        token = await lasting_token(self._store)
        if self._listener and token != self._token:
            self._token = token
            self._conversations.feed.dismiss_all()
            self._announce(self._listener)

    def show_unstored(self, card: Card) -> None:
        entry = Entry(id=UNSTORED, chat=NOTICES, author="bot", card=card, time=time.time())
        self._conversations.feed.publish(entry)

    def to_html(self, markdown: str) -> str:
        return to_html(markdown)

    async def listen(self, listener: Listener) -> None:
        self._token = await lasting_token(self._store)
        api = ChatApi(self._conversations, self._files, Intake(self._conversations, listener))
        routes = self._mounted.copy()
        routes["page"] = [*api.routes(), *routes["page"]]
        async with serving(routes, self._settings, token=lambda: self._token) as self.local_url:
            self._listener = listener
            self._announce(listener)
            try:
                while True:
                    await asyncio.sleep(TOKEN_CHECK_SECONDS)
                    with suppress(TryAgain):
                        await self.refresh_token()
            finally:
                self.local_url = self._listener = None
                # Streams never end by themselves, and the server would wait for them.
                self._conversations.feed.dismiss_all()

    def _announce(self, listener: Listener) -> None:
        listener.connected(link=f"{self.local_url}/#token={self._token}")

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        entry = Entry(id=_card_id(key), chat=_chat_at(to), author="bot", card=card)
        await self._conversations.add(entry)
        return Sent(id=entry.id, chat=entry.chat)

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        entry = await self._conversations.entry(_chat_at(to), _card_id(key))
        return Sent(id=entry.id, chat=entry.chat) if entry else None

    async def edit(self, sent: Sent, card: Card) -> None:
        await self._conversations.edit(sent.chat, sent.id, card)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> None:
        async def chunks() -> AsyncIterator[bytes]:
            yield content

        chat = _chat_at(to)
        file = File(id=f"file.{key}", name=name, size=len(content))
        await self._files.write(file_ref(chat, file.id), chunks())
        await self._conversations.add(Entry(id=file.id, chat=chat, author="bot", files=(file,)))

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._files.read(attachment.ref)

    async def create_group(self, *, name: str, person: str, key: str) -> Group:
        chat = f"group-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        await self._conversations.add_group(chat, title=name)
        return Group(chat=chat, link=link_to(chat))

    async def rename_group(self, chat: str, *, name: str, key: str) -> None:
        await self._conversations.rename(chat, title=name)

    async def archive_group(self, chat: str, *, name: str) -> None:
        await self._conversations.archive(chat)

    async def history(self, where: Address, *, limit: int) -> list[Message]:
        chat = _chat_at(where)
        entries = await self._conversations.history(chat, limit=limit, before=None)
        is_group = await self._conversations.is_group(chat)
        return [as_message(entry, is_group=is_group) for entry in entries]

    async def aclose(self) -> None:
        """Nothing is held open outside `listen`."""


def _card_id(key: str) -> str:
    return f"card.{key}"


def _chat_at(address: Address) -> str:
    if address.to_person:
        return NOTICES
    if not re.fullmatch(ID, address.chat):
        raise Gone(f"{address.chat!r} is not the id of a conversation in the web chat")
    return address.chat
