"""Topics that the bot makes, in a forum or in a direct chat."""

import contextlib
import time

from connectors.base import Group, Store
from connectors.errors import ConnectorError, Refused, Uncertain, UnknownCode
from connectors.telegram import ids
from connectors.telegram.api import Api, Json
from connectors.telegram.failures import NotModified
from connectors.telegram.memory import Supergroups

COLLECTION = "topics"
MAX_NAME = 128
REFUSAL_LASTS = 600.0
"""Seconds for which a chat that has refused a topic is not asked again."""


class TopicMaker:
    def __init__(self, api: Api, store: Store, supergroups: Supergroups) -> None:
        self._api = api
        self._store = store
        self._supergroups = supergroups
        self._forums: set[str] = set()
        self._refused_at: dict[str, float] = {}
        self.has_direct_topics = False

    def note(self, chat: str, *, is_forum: bool) -> None:
        (self._forums.add if is_forum else self._forums.discard)(chat)

    def is_offered(self, chat: str) -> bool:
        """Never inside a topic, since whoever writes there has chosen the place."""
        has_topics = chat in self._forums or (self.has_direct_topics and chat.isdecimal())
        refused_at = self._refused_at.get(chat)
        return has_topics and not (refused_at and time.monotonic() - refused_at < REFUSAL_LASTS)

    async def create_direct(self, person: str, name: str, key: str) -> Group:
        self.has_direct_topics = bool((await self._api.call("getMe")).get("has_topics_enabled"))
        if not self.has_direct_topics:
            raise Refused(
                "Telegram lets no bot make one, and this bot has no topics in direct chats. "
                "Its owner can turn on Threaded Mode at @BotFather."
            )
        return await self.create(person, name, key)

    async def create(self, chat: str, name: str, key: str) -> Group:
        number = ids.read_chat(chat)[0]
        present = await self._supergroups.present(number)
        if (made := await self._store.get(COLLECTION, key)) is None:
            made = await self._make(chat, present, name, key)
        if not made:
            raise Refused("Telegram's answer was lost, and asking again might make two topics.")
        link = ids.link_to(ids.of_chat(present, made["topic"]), None)
        return Group(chat=ids.of_chat(number, made["topic"]), link=link, is_topic=True)

    async def rename(self, chat: str, name: str) -> None:
        number, topic = ids.read_chat(chat)
        present = await self._supergroups.present(number)
        with contextlib.suppress(NotModified):
            await self._api.call(
                "editForumTopic", chat_id=present, message_thread_id=topic, name=_fitted(name)
            )

    async def _make(self, chat: str, present: int, name: str, key: str) -> Json:
        await self._store.put(COLLECTION, key, {})  # Telegram has no idempotency key.
        try:
            topic = await self._api.call("createForumTopic", chat_id=present, name=_fitted(name))
        except (Refused, UnknownCode) as refusal:
            self._refused_at[chat] = time.monotonic()
            await self._store.delete(COLLECTION, key)
            raise Refused(str(refusal)) from None
        except Uncertain:
            return {}
        except ConnectorError:
            await self._store.delete(COLLECTION, key)
            raise
        await self._store.put(COLLECTION, key, made := {"topic": topic["message_thread_id"]})
        return made


def _fitted(name: str) -> str:
    return name.strip()[:MAX_NAME] or "…"
