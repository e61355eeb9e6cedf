"""Finds a post whose answer was lost, although the Bot API has no way to read a message.

Messages are numbered in order, so the post has one of the next few numbers that we have not seen.
An edit that can never succeed tells by its error which of those are the bot's. A silent reply to
such a message then comes back with its content, and is deleted at once. Only a message that says
exactly what we sent is taken for the post, so no other is ever changed.
"""

import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from connectors.errors import ConnectorError, Gone, Refused, Uncertain, UnknownCode
from connectors.telegram import ids
from connectors.telegram.api import Api, Json

MAX_KNOWN = 5000
MAX_ATTEMPTS = 1000
MAX_TRIED = 30
"""Numbers that one look tries."""
MAX_MISSING = 5
"""After so many unused numbers in a row, the last message is behind us."""

_NO_CAPTION = "x" * 5000
"""Longer than any caption may be."""
_OURS = ("there is no caption", "caption is too long", "caption_too_long")
_NOT_OURS = "can't be edited"


@dataclass(frozen=True, slots=True)
class Likeness:
    """What a post has in common with the message that it makes."""

    chat: int
    topic: int | None
    words: str
    actions: tuple[str, ...]
    file: tuple[str, int] | None

    @classmethod
    def of(cls, chat: int, topic: int | None, content: Json) -> "Likeness":
        rows = (content.get("reply_markup") or {}).get("inline_keyboard", ())
        actions = tuple(button.get("callback_data") for row in rows for button in row)
        document = content.get("document")
        file = (document.get("file_name"), document.get("file_size")) if document else None
        return cls(chat, topic, "".join(_letters(content).split()), actions, file)


@dataclass(frozen=True, slots=True, eq=False)
class _Attempt:
    key: str
    likeness: Likeness
    after: int | None
    """The highest number that was taken before it."""
    began_at: float


class LostPosts:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._known: dict[tuple[int, int], None] = {}
        self._highest: dict[int, int] = {}
        self._unanswered: list[_Attempt] = []
        self._given_up: set[_Attempt] = set()

    def note(self, message: Json) -> None:
        """Take note of a message that is accounted for."""
        sequence, number = _sequence(message["chat"]["id"]), message["message_id"]
        self._highest[sequence] = max(number, self._highest.get(sequence, 0))
        self._known[sequence, number] = None
        if len(self._known) > MAX_KNOWN:
            del self._known[next(iter(self._known))]

    @contextlib.contextmanager
    def attempt(self, key: str, likeness: Likeness) -> Iterator[None]:
        """Wraps a post. It is remembered unless Telegram says whether it took the post."""
        after = self._highest.get(_sequence(likeness.chat))
        self._unanswered.append(attempt := _Attempt(key, likeness, after, time.monotonic()))
        del self._unanswered[:-MAX_ATTEMPTS]
        self._given_up.intersection_update(self._unanswered)
        try:
            yield
        except ConnectorError as error:
            if isinstance(error, UnknownCode) or not isinstance(error, Uncertain):
                self._forget(attempt)
            raise
        self._forget(attempt)

    async def find(self, key: str) -> Json | None:
        """The message that an unanswered post with this key made, if that can be proved."""
        ours = [it for it in self._unanswered if it.key == key and it not in self._given_up]
        if not ours:
            return None
        with contextlib.suppress(Gone, Refused, UnknownCode):
            for number in await self._unseen_of_ours(ours[0]):
                if found := await self._if_made_by(ours, number):
                    self.note(found)
                    return found
        return None

    async def _unseen_of_ours(self, attempt: _Attempt) -> list[int]:
        if attempt.after is None:
            return []
        chat, numbers = attempt.likeness.chat, []
        sequence, number, missing = _sequence(chat), attempt.after, 0
        for _ in range(MAX_TRIED):
            number += 1
            while (sequence, number) in self._known:
                number, missing = number + 1, 0
            is_ours = await self._is_ours(chat, number)
            numbers += [number] if is_ours else []
            missing = missing + 1 if is_ours is None else 0
            if missing >= MAX_MISSING and number > self._highest[sequence]:
                break
        return numbers

    async def _is_ours(self, chat: int, number: int) -> bool | None:
        """None if the chat has no such message."""
        try:
            await self._api.call(
                "editMessageCaption", chat_id=chat, message_id=number, caption=_NO_CAPTION
            )
        except (Gone, Refused) as error:
            if any(phrase in str(error).lower() for phrase in _OURS):
                return True
            return False if _NOT_OURS in str(error) else None
        raise Refused("This server takes any caption, so it cannot be asked in this way.")

    async def _if_made_by(self, attempts: list[_Attempt], number: int) -> Json | None:
        chat = attempts[0].likeness.chat
        if (_sequence(chat), number) in self._known:
            return None
        reply = await self._reply_to(attempts, number)
        message: Json = reply.get("reply_to_message", {})
        if message.get("message_id") != number or (_sequence(chat), number) in self._known:
            return None
        likeness = Likeness.of(chat, ids.topic_of(message), message)
        alike = [it for it in self._unanswered if it.likeness == likeness]
        if not alike or not {*alike} <= {*attempts}:
            return None  # Another post that says the same may have made it.
        # An earlier run may have said the same. Both dates are Telegram's, in whole seconds.
        if reply["date"] - message["date"] > time.monotonic() - alike[0].began_at + 1:
            return None
        self._forget(alike[0])
        return message

    async def _reply_to(self, attempts: list[_Attempt], number: int) -> Json:
        chat, topic = attempts[0].likeness.chat, attempts[0].likeness.topic
        try:
            reply: Json = await self._api.call(
                "sendMessage",
                chat_id=chat,
                message_thread_id=topic,
                text="…",
                disable_notification=True,
                reply_parameters={"message_id": number},
            )
        except Uncertain:
            self._given_up.update(attempts)  # Each further look might leave one more reply.
            raise
        self.note(reply)
        with contextlib.suppress(ConnectorError):
            await self._api.call("deleteMessage", chat_id=chat, message_id=reply["message_id"])
        return reply

    def _forget(self, attempt: _Attempt) -> None:
        self._unanswered = [it for it in self._unanswered if it is not attempt]


def _sequence(chat: int) -> int:
    """Each supergroup numbers its own messages. All other chats of a bot's share one sequence."""
    return chat if chat < ids.SUPERGROUPS else 0


def _letters(node: Any) -> str:
    if isinstance(node, dict):
        node = [node.get(field) for field in ("text", "rich_message", "blocks", "items", "cells")]
    return "".join(map(_letters, node)) if isinstance(node, list) else node or ""
