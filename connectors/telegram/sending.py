"""Gets a message to its place: in the best form that Telegram takes, and not twice."""

import contextlib
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from connectors.base import Sent
from connectors.errors import Refused, TryAgain, UnknownCode
from connectors.model import Address
from connectors.telegram import ids
from connectors.telegram.api import Api, Json
from connectors.telegram.failures import Migrated, NoSuchMethod, NotModified, TopicGone
from connectors.telegram.lost_posts import Likeness, LostPosts
from connectors.telegram.memory import Memory
from connectors.telegram.render import Forms

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_KEYS = 1000
RICH_PAUSE = 3600.0
"""Seconds for which a chat gets ordinary messages, once it has refused a rich one."""


class Sender:
    def __init__(self, api: Api, memory: Memory, lost_posts: LostPosts) -> None:
        self._api = api
        self._memory = memory
        self._lost_posts = lost_posts
        self._sent: dict[str, Sent] = {}
        """By key, the latest messages that Telegram confirmed."""
        self._has_rich_messages = True
        self._rich_again_at: dict[str, float] = {}

    async def post(self, to: Address, forms: Forms, key: str) -> Sent:
        async def send(content: Json) -> Sent:
            method = "sendRichMessage" if "rich_message" in content else "sendMessage"
            return await self._send(to, key, content, partial(self._api.call, method, **content))

        return await self._in_best_form(to.chat, forms, send)

    async def edit(self, sent: Sent, forms: Forms) -> None:
        chat, number = ids.read_message(sent.id)

        async def send(content: Json) -> None:
            with contextlib.suppress(NotModified):
                await self._api.call("editMessageText", chat_id=chat, message_id=number, **content)

        await self._in_best_form(sent.chat, forms, send)

    async def upload(self, to: Address, name: str, content: bytes, key: str) -> Sent:
        document = {"document": {"file_name": name, "file_size": len(content)}}
        send = partial(self._api.send_document, name, content)
        return await self.find(to, key) or await self._send(to, key, document, send)

    async def find(self, to: Address, key: str) -> Sent | None:
        if key not in self._sent and (message := await self._lost_posts.find(key)):
            await self._record(to, key, message)
        return self._sent.get(key)

    async def _in_best_form(
        self, chat: str, forms: Forms, send: Callable[[Json], Awaitable[T]]
    ) -> T:
        now = time.monotonic()
        if not (forms.rich and self._has_rich_messages) or now < self._rich_again_at.get(chat, 0):
            return await send(forms.ordinary)
        try:
            return await send(forms.rich)
        except (Refused, UnknownCode) as refusal:
            result = await send(forms.ordinary)  # If this fails too, the form was not the cause.
            log.info("The chat %s gets ordinary messages in place of rich ones: %s", chat, refusal)
            self._has_rich_messages &= not isinstance(refusal, NoSuchMethod)
            self._rich_again_at = {it: at for it, at in self._rich_again_at.items() if at > now}
            self._rich_again_at[chat] = now + RICH_PAUSE
            return result

    async def _send(
        self, to: Address, key: str, content: Json, call: Callable[..., Awaitable[Json]]
    ) -> Sent:
        number, topic = ids.read_chat(to.chat)  # A person's id is also that of their direct chat.
        chat = await self._memory.supergroups.present(number)
        within: Json = {"message_thread_id": topic} if topic else {}
        if to.thread and (root := ids.read_message(to.thread))[0] == chat:
            within["reply_parameters"] = {
                "message_id": root[1],
                "allow_sending_without_reply": True,
            }

        async def attempt(within: Json) -> Json:
            likeness = Likeness.of(chat, within.get("message_thread_id"), content)
            with self._lost_posts.attempt(key, likeness):
                message = await call(chat_id=chat, **within)
            self._lost_posts.note(message)
            return message

        try:
            message = await attempt(within)
        except Migrated as moved:
            await self._memory.supergroups.add(number, moved.to)
            raise TryAgain(str(moved)) from None
        except TopicGone:
            if not topic:
                raise
            message = await attempt({})
        return await self._record(to, key, message)

    async def _record(self, to: Address, key: str, message: Json) -> Sent:
        sent = Sent(id=ids.of_message(message["chat"]["id"], message["message_id"]), chat=to.chat)
        self._sent[key] = sent
        if len(self._sent) > MAX_KEYS:
            del self._sent[next(iter(self._sent))]
        if ids.read_chat(to.chat)[1] and not ids.topic_of(message):
            await self._memory.displaced.put(sent.id, to.chat)
        elif to.thread:
            await self._memory.threads.put(sent.id, to.thread)
        return sent
