"""What a message quotes or forwards, which its event only points to."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from connectors.errors import TryAgain
from connectors.lark import directory, history
from connectors.lark.api import Api
from connectors.lark.document_links import Link, links_in
from connectors.lark.documents import Documents
from connectors.lark.payload import Json, string
from connectors.model import Message, Quoted

MAX_MESSAGES = 100
MAX_CHARACTERS = 100_000
MAX_NAMES = 20
"""Further authors are given by their ids."""


async def fetch(
    api: Api, message: Message, documents: Documents, *, bot: str, bot_name: str
) -> Message:
    # `Message.unfetched` holds the ids of the messages to get, and the links to documents.
    wanted = message.unfetched.split()
    links = [link for link in map(Link.parse, wanted) if link]
    said: list[Message] = []
    for message_id in (name for name in wanted if not Link.parse(name)):
        for item in _in_order(await history.get(api, message_id)):
            if found := history.message(item, bot=bot, app=api.settings.app_id):
                is_forwarded = bool(item.get("upper_message_id"))
                said.append(_described(found, is_forwarded=is_forwarded))
                links += [] if is_forwarded else links_in(found.text)
    kept = list(_within_limits(said))
    names = await _names(api, kept) | {bot: bot_name}
    quoted = [
        Quoted(
            author=names.get(source.sender.id) or source.sender.id,
            text=source.text,
            sender=source.sender,
            message=source.id,
        )
        for source in kept
    ]
    if left_out := len(said) - len(kept):
        quoted.append(Quoted(author=bot_name, text=f"[{left_out} more left out: too long]"))
    whole = replace(
        message,
        quoted=(*message.quoted, *quoted),
        attachments=(
            *message.attachments,
            *(file for source in kept for file in source.attachments),
        ),
        unfetched="",
        only_links=False,
    )
    return await documents.add(whole, links)


def _in_order(items: list[Json]) -> Iterator[Json]:
    """Order a forward's flat list, replacing each nested forward with the messages it holds."""
    ids = {string(item, "message_id") for item in items}
    held: dict[str, list[Json]] = {}
    for item in items:
        upper = string(item, "upper_message_id")
        held.setdefault(upper if upper in ids else "", []).append(item)
    stack = held.pop("", [])[::-1]
    while stack:
        item = stack.pop()
        if inner := held.pop(string(item, "message_id"), None):
            stack.extend(reversed(inner))
        else:
            yield item


def _described(message: Message, *, is_forwarded: bool) -> Message:
    """Name a message's files in its text. One from inside a forward gets no `ref` to download."""
    marks = (f"[file {file.name}]" for file in message.attachments)
    lines = [message.text, *(quote.text for quote in message.quoted)]
    lines += (mark for mark in marks if mark not in message.text)
    return replace(
        message,
        text="\n".join(filter(None, lines)) or f"[{message.unreadable or 'no text'}]",
        attachments=tuple(
            replace(file, ref="" if is_forwarded else file.ref, is_quoted=True)
            for file in message.attachments
        ),
    )


def _within_limits(said: list[Message]) -> Iterator[Message]:
    room = MAX_CHARACTERS
    for message in said[:MAX_MESSAGES]:
        if len(message.text) > room:
            yield replace(message, text=f"{message.text[:room]}… [cut: too long]")
            return
        room -= len(message.text)
        yield message


async def _names(api: Api, said: list[Message]) -> dict[str, str]:
    names = {person.id: person.name for message in said for person in message.mentions}
    names |= {message.sender.id: message.sender.name for message in said if message.sender.name}
    authors = dict.fromkeys(message.sender.id for message in said if not message.sender.is_bot)
    unknown = [author for author in authors if not names.get(author)][:MAX_NAMES]

    async def look_up(author: str) -> str:
        try:
            return (await directory.profile_of(api, author)).name
        except TryAgain:
            return ""  # The words matter more than the name.

    found = await asyncio.gather(*map(look_up, unknown))
    return names | dict(zip(unknown, found, strict=True))
