"""Turns lines into Crewline's events, and Crewline's cards into lines."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Callable
from pathlib import PurePath
from typing import Any, TypeVar

from bot.connector import (
    MAX_MISSED,
    Address,
    Attachment,
    Card,
    Click,
    Limits,
    Listener,
    Message,
    Missed,
    Person,
    Refused,
    Sent,
    TryAgain,
    Uncertain,
    fenced,
)

from .chats import BOT, Chats, Line
from .settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

POLL_SECONDS = 0.1
_MENTION = re.compile(rf"(?<!\S)@{BOT}(?![\w-])")


class FolderConnector:
    limits = Limits(text_size=10_000, measure=len, edit_interval=1)

    def __init__(self, settings: Settings) -> None:
        self._chats = Chats(settings.folder)

    async def listen(self, listener: Listener) -> None:
        # Like a socket, this hears only what is new. Catch-up asks `missed` for the rest.
        offsets = await _call(TryAgain, self._chats.sizes)
        listener.connected(name=f"@{BOT}")
        while True:
            for chat, size in (await _call(TryAgain, self._chats.sizes)).items():
                if size != (start := offsets.get(chat, 0)):
                    start = start if size > start else 0  # A file that has shrunk is a new one.
                    offsets[chat] = await self._hand_over(listener, chat, start)
            await asyncio.sleep(POLL_SECONDS)

    async def _hand_over(self, listener: Listener, chat: str, start: int) -> int:
        page = await _call(TryAgain, self._chats.read, chat, start)
        if page.unreadable:
            log.warning("A line in the chat %s cannot be read. Run crewline doctor.", chat)
        for line in page.lines:
            if line.sender != BOT:
                await listener.accept(_click(chat, line) or _message(chat, line))
        return page.end

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        sent = Sent(id=key, chat=to.chat, extra=to.thread or "")
        await self.edit(sent, card)
        return sent

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        page = await _call(TryAgain, self._chats.read, to.chat)
        is_posted = any(line.id == key for line in page.lines)
        return Sent(id=key, chat=to.chat, extra=to.thread or "") if is_posted else None

    async def edit(self, sent: Sent, card: Card) -> None:
        line = Line(sender=BOT, at=time.time(), id=sent.id, thread=sent.extra or None)
        line.text = _render(card)
        line.buttons = {button.label: button.action for button in card.buttons}
        await _call(Uncertain, self._chats.append, sent.chat, line)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> None:
        path = f"{key}/{PurePath(name).name}"
        await _call(TryAgain, self._chats.write_file, path, content)
        line = Line(sender=BOT, at=time.time(), id=key, thread=to.thread, files=[path])
        await _call(Uncertain, self._chats.append, to.chat, line)

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        start = 0
        while piece := await _call(Refused, self._chats.read_file, attachment.ref, start):
            yield piece
            start += len(piece)

    async def aclose(self) -> None:
        """Do nothing, since no file stays open between calls."""

    # The next two methods make it a `Backlog`, which is all that catch-up needs.

    async def chats(self, *, limit: int) -> list[str]:
        return list(await _call(TryAgain, self._chats.sizes))[:limit]

    async def missed(self, where: Address, *, since: float) -> Missed:
        page = await _call(TryAgain, self._chats.read, where.chat)
        said = [line for line in page.lines if line.sender != BOT and not line.click]
        recent = [line for line in said if line.at > since]
        here = [_message(where.chat, line) for line in recent if line.thread == where.thread]
        threads = {line.thread: True for line in reversed(recent) if line.thread}
        return Missed(here[-MAX_MISSED:], threads, is_cut=len(here) > MAX_MISSED)


async def _call(failure: type[Exception], function: Callable[..., T], *arguments: Any) -> T:
    """Run a blocking call off the event loop. The kind of failure tells Crewline what to do."""
    try:
        return await asyncio.to_thread(function, *arguments)
    except OSError as error:
        raise failure(f"The chat folder cannot be used: {error}") from None


def _person(line: Line) -> Person:
    return Person(id=line.sender, name=line.sender.removeprefix("user:"))


def _click(chat: str, line: Line) -> Click | None:
    if not line.click:
        return None
    message, action = line.click
    unique = f"{chat}/{line.id}"
    return Click(id=unique, chat=chat, message=message, sender=_person(line), action=action)


def _message(chat: str, line: Line) -> Message:
    text, mentions = _MENTION.subn("", line.text)
    return Message(
        id=line.id,
        chat=chat,
        thread=line.thread,
        sender=_person(line),
        text=text.strip(),
        is_direct=chat == line.sender,
        mentions_bot=mentions > 0,
        attachments=tuple(Attachment(name=PurePath(path).name, ref=path) for path in line.files),
        sent_at=line.at,
    )


def _render(card: Card) -> str:
    notes = ((p if isinstance(p, str) else p.handle for p in note) for note in card.notes)
    parts = (
        card.status.label if card.status else "",
        *(f"[{step.state}] {step.title}" for step in card.steps),
        card.text,
        f"{card.quote.title}\n{fenced(card.quote.body, card.quote.language)}" if card.quote else "",
        *map("".join, notes),
        card.footer,
    )
    return "\n".join(filter(None, parts))
