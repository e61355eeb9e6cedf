"""The web chat's connector."""

import asyncio
import hashlib
import re
import time
from collections.abc import AsyncIterator, Mapping
from pathlib import Path
from typing import Literal

from aiohttp import web

from connectors.base import Context, Group, Limits, Listener, Sent
from connectors.card import Card
from connectors.errors import Gone
from connectors.http import is_local
from connectors.model import Address, Attachment, Event, Message
from connectors.reactions import Reaction
from connectors.web.api import ChatApi
from connectors.web.conversations import Conversations
from connectors.web.files import Files, file_ref
from connectors.web.intake import Intake, as_message
from connectors.web.records import ID, NOTICES, UNSTORED, Entry, File
from connectors.web.render import link_to, to_html

STATIC = Path(__file__).with_name("static")


class WebConnector:
    limits = Limits(text_size=200_000, measure=len, edit_interval=0.1, has_threads=False)

    def __init__(self, context: Context) -> None:
        assert context.server
        self._server = context.server
        self._conversations = Conversations(context.store)
        self._files = Files(context.store)
        self._listener = asyncio.Future[Listener]()
        api = ChatApi(self._conversations, self._files, Intake(self._conversations, self._accept))
        self._server.mount(api.routes(), guard="page")
        # The page's files need no token. They hold its code and none of the person's data.
        self._server.mount([web.get("/", _page), web.static("/static", STATIC)], guard="site")

    @property
    def expiring_collections(self) -> Mapping[str, Literal["history", "uploads"]]:
        return {"messages/": "history", "chats": "history", "files": "uploads", "pieces": "uploads"}

    def show_unstored(self, card: Card) -> None:
        entry = Entry(id=UNSTORED, chat=NOTICES, author="bot", card=card, time=time.time())
        self._conversations.feed.publish(entry)

    def to_html(self, markdown: str) -> str:
        return to_html(markdown)

    async def listen(self, listener: Listener) -> None:
        def on_link(link: str) -> None:
            self._conversations.feed.dismiss_all()  # They were opened with an earlier token.
            listener.connected(link=link)

        if not self._listener.done():
            self._listener.set_result(listener)
        try:
            await self._server.follow_link(on_link)
        finally:
            # Streams never end by themselves, and the server would wait for them.
            self._conversations.feed.dismiss_all()

    async def _accept(self, event: Event) -> None:
        """Pass an event on, waiting for `listen`, since an open page may write before that."""
        await (await asyncio.shield(self._listener)).accept(event)

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        entry = Entry(id=_card_id(key), chat=_chat_at(to), author="bot", card=card)
        await self._conversations.add(entry)
        return Sent(id=entry.id, chat=entry.chat)

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        entry = await self._conversations.entry(_chat_at(to), _card_id(key))
        return Sent(id=entry.id, chat=entry.chat) if entry else None

    async def edit(self, sent: Sent, card: Card) -> None:
        await self._conversations.edit(sent.chat, sent.id, card)

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        await self._conversations.react(chat, message, reaction)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent:
        async def chunks() -> AsyncIterator[bytes]:
            yield content

        chat = _chat_at(to)
        file = File(id=f"file.{key}", name=name, size=len(content))
        await self._files.write(file_ref(chat, file.id), chunks())
        await self._conversations.add(Entry(id=file.id, chat=chat, author="bot", files=(file,)))
        return Sent(id=file.id, chat=chat)

    async def delete(self, sent: Sent) -> None:
        await self._conversations.remove(sent.chat, sent.id)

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

    async def can_see(self, person: str, chat: str) -> bool:
        return True

    async def link_to(self, where: Address) -> str:
        return link_to(_chat_at(where))

    async def history(self, where: Address, *, limit: int) -> list[Message]:
        chat = _chat_at(where)
        entries = await self._conversations.history(chat, limit=limit, before=None)
        is_group = await self._conversations.is_group(chat)
        return [as_message(entry, is_group=is_group) for entry in entries]

    async def aclose(self) -> None:
        """Nothing is held open outside `listen`."""


async def _page(request: web.Request) -> web.FileResponse:
    if not is_local(request):
        raise web.HTTPFound("console/")  # The chat is not offered through a proxy.
    return web.FileResponse(STATIC / "index.html")


def _card_id(key: str) -> str:
    return f"card.{key}"


def _chat_at(address: Address) -> str:
    if address.to_person:
        return NOTICES
    if not re.fullmatch(ID, address.chat):
        raise Gone(f"{address.chat!r} is not the id of a conversation in the web chat")
    return address.chat
