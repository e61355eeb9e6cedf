"""Hands what the person does to the bot, in the order it came in each conversation."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from connectors.card import Card
from connectors.errors import Gone, Refused, TryAgain, Uncertain
from connectors.model import Attachment, Click, Event, Message, Person
from connectors.typed_commands import uncover_command
from connectors.web.conversations import Conversations
from connectors.web.files import file_ref
from connectors.web.locks import ChatLocks
from connectors.web.records import Entry
from connectors.web.settings import SOLE_USER

COMMIT_SECONDS = 15

YOU = Person(id=SOLE_USER)
BOT = Person(id="bot", is_bot=True)

log = logging.getLogger(__name__)


class Intake:
    def __init__(
        self, conversations: Conversations, accept: Callable[[Event], Awaitable[None]]
    ) -> None:
        self._conversations = conversations
        self._accept = accept
        self._in_order = ChatLocks()

    async def message(self, entry: Entry) -> None:
        """Store a pending entry before the bot sees it, so that no reply can get ahead of it."""
        conversations = self._conversations
        async with self._in_order[entry.chat]:
            is_group = await conversations.is_group(entry.chat)
            stored, is_new = await conversations.add(entry)
            if (stored.text, stored.files) != (entry.text, entry.files):
                raise Refused(f"the id {entry.id} belongs to another message; pick a new one")
            try:
                await self._commit(as_message(entry, is_group=is_group))
            except TryAgain as error:
                # It stays, pending, whenever this attempt or an earlier one may have got through.
                if is_new and not isinstance(error, Uncertain):
                    await conversations.remove(entry.chat, entry.id)
                raise
            await conversations.confirm(stored)

    async def click(self, click: Click) -> None:
        async with self._in_order[click.chat]:
            if not await self._conversations.entry(click.chat, click.message):
                raise Gone(f"the conversation {click.chat} has no message {click.message}")
            await self._commit(click)

    async def _commit(self, event: Event) -> None:
        try:
            async with asyncio.timeout(COMMIT_SECONDS):
                await self._accept(event)
        except TimeoutError:
            raise Uncertain("the bot did not confirm this in time; send it again") from None
        except Exception as error:
            log.warning("The web chat could not commit %s: %s", event.key, error)
            raise TryAgain("the bot could not store this; see its log and send it again") from error


def as_message(entry: Entry, *, is_group: bool) -> Message:
    return Message(
        id=entry.id,
        chat=entry.chat,
        sender=YOU if entry.author == "person" else BOT,
        text=_card_text(entry.card) if entry.card else uncover_command(entry.text),
        is_direct=not is_group,
        mentions_bot=is_group and entry.author == "person",
        attachments=tuple(
            Attachment(name=file.name, ref=file_ref(entry.chat, file.id), size=file.size)
            for file in entry.files
        ),
    )


def _card_text(card: Card) -> str:
    notes = ("".join(p if isinstance(p, str) else p.handle for p in note) for note in card.notes)
    return card.text or "\n".join(notes)
