"""The conversations and their history. Every change is stored here, then told to the pages."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from connectors.base import Store
from connectors.card import Card
from connectors.errors import Gone
from connectors.reactions import Reaction
from connectors.web.documents import TypedCollection
from connectors.web.feed import Feed, Removed
from connectors.web.locks import ChatLocks
from connectors.web.records import Chat, Entry

MAX_LIVE = 200
"""Live cards held in memory. One that is pushed out shows as stored until its next edit."""


class Conversations:
    def __init__(self, store: Store) -> None:
        self.feed = Feed()
        self._store = store
        self._stored_chats = TypedCollection(store, "chats", Chat)
        self._chats: dict[str, Chat] | None = None
        self._live: dict[tuple[str, str], Entry] = {}
        self._reading = asyncio.Lock()
        self._locks = ChatLocks()

    async def chats(self) -> list[Chat]:
        """All conversations, the most recent first."""
        return sorted((await self._known()).values(), key=lambda chat: chat.updated, reverse=True)

    async def is_group(self, chat: str) -> bool:
        chats = await self._known()
        return chat in chats and chats[chat].is_group

    async def entry(self, chat: str, message: str) -> Entry | None:
        return self._live.get((chat, message)) or await self._entries(chat).get(message)

    async def history(self, chat: str, *, limit: int, before: str | None) -> list[Entry]:
        """The latest messages as they look now, the oldest first."""
        async with self._locks[chat]:
            stored = await self._entries(chat).page(limit=limit, before=before)
            return [self._live.get((chat, entry.id), entry) for entry in reversed(stored)]

    async def add(self, entry: Entry) -> tuple[Entry, bool]:
        """Put a message at the end of its conversation, unless it is there already.

        Returns the message as it is stored, and whether it is new.
        """
        async with self._locked(entry.chat) as chats:
            if earlier := await self.entry(entry.chat, entry.id):
                return earlier, False
            last = await self._entries(entry.chat).page(limit=1)
            entry = replace(entry, position=last[0].position + 1 if last else 0, time=time.time())
            await self._write(chats, entry)
            return entry, True

    async def confirm(self, stored: Entry) -> None:
        if stored.is_pending:
            async with self._locked(stored.chat) as chats:
                now = await self.entry(stored.chat, stored.id) or stored  # It may have a reaction.
                await self._write(chats, replace(now, is_pending=False, version=now.version + 1))

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        async with self._locks[chat]:
            if not (old := await self.entry(chat, message)):
                raise Gone(f"the web chat has no message {message} in the conversation {chat}")
            new = replace(old, reaction=reaction, version=old.version + 1)
            await self._entries(chat).put(message, new)
            self._show(new)

    async def remove(self, chat: str, message: str) -> None:
        async with self._locks[chat]:
            await self._entries(chat).delete(message)
            self.feed.publish(Removed(id=message, chat=chat))

    async def edit(self, chat: str, message: str, card: Card) -> None:
        async with self._locked(chat) as chats:
            old = await self.entry(chat, message)
            if old is None or old.card is None:
                raise Gone(f"the web chat has no card {message} in the conversation {chat}")
            new = replace(old, card=card, version=old.version + 1)
            if _is_only_progress(old.card, card):
                self._show(new)
            else:
                await self._write(chats, new)

    async def add_group(self, chat: str, *, title: str) -> None:
        async with self._locked(chat) as chats:
            if chat not in chats:
                group = Chat(id=chat, title=title, updated=time.time(), is_group=True)
                await self._write_chat(chats, group)

    async def rename(self, chat: str, *, title: str) -> None:
        async with self._locked(chat) as chats:
            await self._write_chat(chats, replace(_existing(chats, chat), title=title))

    async def archive(self, chat: str) -> None:
        async with self._locked(chat) as chats:
            await self._write_chat(chats, replace(_existing(chats, chat), is_archived=True))

    @asynccontextmanager
    async def _locked(self, chat: str) -> AsyncIterator[dict[str, Chat]]:
        async with self._locks[chat]:
            yield await self._known()

    async def _known(self) -> dict[str, Chat]:
        async with self._reading:
            if self._chats is None:
                self._chats = await self._read_chats()
            return self._chats

    async def _read_chats(self) -> dict[str, Chat]:
        chats: dict[str, Chat] = {}
        before = None
        while page := await self._stored_chats.page(limit=500, before=before):
            chats |= {chat.id: chat for chat in page}
            before = page[-1].id
        return chats

    def _entries(self, chat: str) -> TypedCollection[Entry]:
        return TypedCollection(self._store, f"messages/{chat}", Entry)

    async def _write(self, chats: dict[str, Chat], entry: Entry) -> None:
        # The entry goes last: while it is missing, a retry after a crash repeats both writes.
        chat = chats.get(entry.chat) or Chat(id=entry.chat)
        if (changed := chat.after(entry, now=time.time())) != chat:
            await self._write_chat(chats, changed)
        await self._entries(entry.chat).put(entry.id, entry)
        self._show(entry)

    async def _write_chat(self, chats: dict[str, Chat], chat: Chat) -> None:
        await self._stored_chats.put(chat.id, chat)
        chats[chat.id] = chat
        self.feed.publish(chat)

    def _show(self, entry: Entry) -> None:
        self._live.pop((entry.chat, entry.id), None)
        if entry.card and entry.card.is_live:
            self._live[entry.chat, entry.id] = entry
        if len(self._live) > MAX_LIVE:
            del self._live[next(iter(self._live))]
        self.feed.publish(entry)


def _is_only_progress(old: Card, new: Card) -> bool:
    return new.is_live and replace(old, text=new.text, steps=new.steps, footer=new.footer) == new


def _existing(chats: dict[str, Chat], chat: str) -> Chat:
    if chat not in chats:
        raise Gone(f"the web chat has no conversation {chat}")
    return chats[chat]
