"""One Telegram bot. The Bot API has no history, directory or making of groups to offer."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial

from connectors.base import Context, Limits, Listener, Sent
from connectors.card import Card
from connectors.errors import Refused, TryAgain, refusing_bad_credentials
from connectors.markdown import is_costly
from connectors.model import Address, Attachment, Person
from connectors.reactions import Reaction
from connectors.telegram import ids, polling, render
from connectors.telegram.api import Api, Json
from connectors.telegram.content import BotUser
from connectors.telegram.failures import Migrated, NotModified
from connectors.telegram.inbound import Inbound
from connectors.telegram.memory import Actions, LastBatch, Supergroups, Threads
from connectors.telegram.people import People
from connectors.telegram.settings import Settings
from connectors.worker import Worker

MAX_DOWNLOAD_MEGABYTES = 20
MAX_UPLOAD_MEGABYTES = 50
MAX_KEYS = 1000

_EMOJI: dict[Reaction, str] = {"taken": "👀", "done": "👍", "failed": "👎", "stopped": "🫡"}
"""Telegram has a fixed list, with no tick, cross or stop sign."""

_WORKER = Worker("telegram")


class TelegramConnector:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._api = Api(settings, context.network)
        self._people = People(self._api)
        self._threads = Threads(context.store)
        self._actions = Actions(context.store)
        self._supergroups = Supergroups(context.store)
        self._last_batch = LastBatch(context.store)
        self._sent: dict[str, Sent] = {}
        """By key, the latest messages that Telegram confirmed."""

    @property
    def limits(self) -> Limits:
        return render.LIMITS

    async def platform_identity(self) -> str:
        with refusing_bad_credentials():
            return str((await self._api.call("getMe"))["id"])

    async def listen(self, listener: Listener) -> None:
        with refusing_bad_credentials():
            me = await self._api.call("getMe")
            inbound = Inbound(
                us=BotUser(id=me["id"], username=me["username"]),
                people=self._people,
                threads=self._threads,
                actions=self._actions,
                supergroups=self._supergroups,
            )
            await polling.listen(self._api, inbound, self._last_batch, listener)

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        shown = await self._render(card)
        return await self._send(to, key, partial(self._api.call, "sendMessage", **shown))

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        # A bot cannot read what it sent. So a post whose answer was lost is never found.
        return self._sent.get(key)

    async def edit(self, sent: Sent, card: Card) -> None:
        chat, number = ids.read_message(sent.id)
        shown = await self._render(card)
        with contextlib.suppress(NotModified):
            await self._api.call("editMessageText", chat_id=chat, message_id=number, **shown)

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        where, number = ids.read_message(message)
        emoji = [{"type": "emoji", "emoji": _EMOJI[reaction]}]
        await self._api.call("setMessageReaction", chat_id=where, message_id=number, reaction=emoji)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent:
        if not content:
            raise Refused(f"{name} is empty, and Telegram takes no empty files.")
        if len(content) > MAX_UPLOAD_MEGABYTES * 2**20:
            raise Refused(f"{name} is over the {MAX_UPLOAD_MEGABYTES} MB that a bot may send.")
        send = partial(self._api.send_document, name, content)
        return self._sent.get(key) or await self._send(to, key, send)

    async def delete(self, sent: Sent) -> None:
        chat, number = ids.read_message(sent.id)
        await self._api.call("deleteMessage", chat_id=chat, message_id=number)

    async def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        if (attachment.size or 0) > MAX_DOWNLOAD_MEGABYTES * 2**20:
            raise Refused(f"Telegram gives a bot no file over {MAX_DOWNLOAD_MEGABYTES} MB.")
        file = await self._api.call("getFile", file_id=attachment.ref)
        async for chunk in self._api.download(file):
            yield chunk

    async def can_see(self, person: str, chat: str) -> bool:
        if not ids.group_of(chat):
            return chat.partition("_")[0] == person
        group = await self._supergroups.present(ids.read_chat(chat)[0])
        member = await self._api.call("getChatMember", chat_id=group, user_id=int(person))
        return bool(member.get("is_member", member["status"] not in ("left", "kicked")))

    async def link_to(self, where: Address) -> str:
        return ids.link_to(where.chat, where.thread)

    async def aclose(self) -> None:
        await self._api.session.close()

    async def _render(self, card: Card) -> Json:
        async def named(part: str | Person) -> str | Person:
            if isinstance(part, Person):
                return replace(part, name=await self._people.name(part))
            return part

        await self._actions.keep(button.action for button in card.buttons)
        notes = [tuple([await named(part) for part in note]) for note in card.notes]
        card = replace(card, notes=tuple(notes))
        return await _WORKER.run_if(is_costly(card.text), render.message, card)

    async def _send(self, to: Address, key: str, send: Callable[..., Awaitable[Json]]) -> Sent:
        number, topic = ids.read_chat(to.chat)  # A person's id is also that of their direct chat.
        chat = await self._supergroups.present(number)
        where: Json = {"chat_id": chat} | ({"message_thread_id": topic} if topic else {})
        if to.thread and (root := ids.read_message(to.thread))[0] == chat:
            where["reply_parameters"] = {"message_id": root[1], "allow_sending_without_reply": True}
        try:
            message = await send(**where)
        except Migrated as moved:
            await self._supergroups.add(number, moved.to)
            raise TryAgain(str(moved)) from None
        sent = self._sent[key] = Sent(id=ids.of_message(chat, message["message_id"]), chat=to.chat)
        if len(self._sent) > MAX_KEYS:
            del self._sent[next(iter(self._sent))]
        if to.thread:
            await self._threads.add(sent.id, to.thread)
        return sent
