"""One Telegram bot. The Bot API has no history or directory to offer, and topics for groups."""

from collections.abc import AsyncIterator, Mapping
from dataclasses import replace
from typing import Literal

from connectors.base import Context, Group, Limits, Listener, Sent
from connectors.card import Card
from connectors.errors import Refused, refusing_bad_credentials
from connectors.markdown import is_costly
from connectors.menu import Menu
from connectors.model import Address, Attachment, Person
from connectors.reactions import Reaction
from connectors.telegram import ids, menu, polling, render, topics
from connectors.telegram.api import Api
from connectors.telegram.content import BotUser
from connectors.telegram.inbound import Inbound
from connectors.telegram.lost_posts import LostPosts
from connectors.telegram.memory import Memory
from connectors.telegram.people import People
from connectors.telegram.sending import Sender
from connectors.telegram.settings import Settings
from connectors.worker import Worker

MAX_DOWNLOAD_MEGABYTES = 20
MAX_UPLOAD_MEGABYTES = 50

_EMOJI: dict[Reaction, str] = {"taken": "👀", "done": "👍", "failed": "👎", "stopped": "🫡"}
"""Telegram has a fixed list, with no tick, cross or stop sign."""

_WORKER = Worker("telegram")


class TelegramConnector:
    def __init__(self, settings: Settings, context: Context) -> None:
        self._api = Api(settings, context.network)
        self._people = People(self._api)
        self._store = context.store
        self._memory = Memory(context.store)
        self._lost_posts = LostPosts(self._api)
        self._sender = Sender(self._api, self._memory, self._lost_posts)
        self._topics = topics.TopicMaker(self._api, context.store, self._memory.supergroups)
        self._may_be_rich = settings.rich_messages

    @property
    def limits(self) -> Limits:
        return render.LIMITS

    @property
    def expiring_collections(self) -> Mapping[str, Literal["history", "uploads"]]:
        return {topics.COLLECTION: "history"}

    async def platform_identity(self) -> str:
        with refusing_bad_credentials():
            return str((await self._api.call("getMe"))["id"])

    async def listen(self, listener: Listener) -> None:
        with refusing_bad_credentials():
            me = await self._api.call("getMe")
            self._topics.has_direct_topics = bool(me.get("has_topics_enabled"))
            inbound = Inbound(
                us=BotUser(id=me["id"], username=me["username"]),
                people=self._people,
                memory=self._memory,
                lost_posts=self._lost_posts,
                topics=self._topics,
            )
            await polling.listen(self._api, inbound, listener)

    async def post(self, to: Address, card: Card, *, key: str) -> Sent:
        return await self._sender.post(to, await self._render(card), key)

    async def find(self, to: Address, *, key: str, since: float) -> Sent | None:
        return await self._sender.find(to, key)

    async def edit(self, sent: Sent, card: Card) -> None:
        await self._sender.edit(sent, await self._render(card))

    async def react(self, chat: str, message: str, reaction: Reaction) -> None:
        where, number = ids.read_message(message)
        emoji = [{"type": "emoji", "emoji": _EMOJI[reaction]}]
        await self._api.call("setMessageReaction", chat_id=where, message_id=number, reaction=emoji)

    async def upload(self, to: Address, *, name: str, content: bytes, key: str) -> Sent:
        if not content:
            raise Refused(f"{name} is empty, and Telegram takes no empty files.")
        if len(content) > MAX_UPLOAD_MEGABYTES * 2**20:
            raise Refused(f"{name} is over the {MAX_UPLOAD_MEGABYTES} MB that a bot may send.")
        return await self._sender.upload(to, name, content, key)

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
            return ids.without_topic(chat) == person
        group = await self._memory.supergroups.present(ids.read_chat(chat)[0])
        member = await self._api.call("getChatMember", chat_id=group, user_id=int(person))
        return bool(member.get("is_member", member["status"] not in ("left", "kicked")))

    async def link_to(self, where: Address) -> str:
        return ids.link_to(where.chat, where.thread)

    async def is_public(self, chat: str) -> bool:
        if not ids.group_of(chat):
            return False
        group = await self._memory.supergroups.present(ids.read_chat(chat)[0])
        # Anyone can find and read a group that has a username.
        return bool((await self._api.call("getChat", chat_id=group)).get("username"))

    async def reads_public_chats(self, person: str) -> bool:
        return True

    def offers_topics(self, chat: str) -> bool:
        return self._topics.is_offered(chat)

    async def create_topic(self, chat: str, *, name: str, key: str) -> Group:
        return await self._topics.create(chat, name, key)

    async def create_group(self, *, name: str, person: str, key: str) -> Group:
        return await self._topics.create_direct(person, name, key)

    async def rename_group(self, chat: str, *, name: str, key: str) -> None:
        await self._topics.rename(chat, name)

    async def archive_group(self, chat: str, *, name: str) -> None:
        # A direct chat's topics cannot be closed, and in a closed one nobody could go on.
        await self._topics.rename(chat, f"[Archived] {name}")

    async def set_menu(self, default: Menu, by_language: Mapping[str, Menu]) -> None:
        await menu.update(self._api, self._store, default, by_language)

    async def aclose(self) -> None:
        await self._api.session.close()

    async def _render(self, card: Card) -> render.Forms:
        async def named(part: str | Person) -> str | Person:
            if isinstance(part, Person):
                return replace(part, name=await self._people.name(part))
            return part

        await self._memory.actions.keep(button.action for button in card.buttons)
        notes = [tuple([await named(part) for part in note]) for note in card.notes]
        card = replace(card, notes=tuple(notes))
        return await _WORKER.run_if(
            is_costly(card.text), render.forms, card, may_be_rich=self._may_be_rich
        )
