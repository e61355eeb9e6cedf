"""The people, chats, messages and files of a simulated Telegram."""

import secrets
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from bot.testing.platform import Shown

Json = dict[str, Any]


class TelegramError(Exception):
    def __init__(self, code: int, why: str, *, is_ordinary: bool = False, **hints: int) -> None:
        super().__init__(why)
        self.code, self.hints = code, hints
        self.is_ordinary = is_ordinary
        """A careful caller learns something by it, having broken no rule."""


def bad_request(why: str, *, is_ordinary: bool = False, **hints: int) -> TelegramError:
    return TelegramError(400, f"Bad Request: {why}", is_ordinary=is_ordinary, **hints)


@dataclass(kw_only=True)
class Chat:
    id: int
    type: str
    name: str
    known_as: int
    """Its first id, which it keeps in a test and in the bot when it becomes a supergroup."""
    messages: dict[int, Json] = field(default_factory=dict)
    numbers: Iterator[int] = field(default_factory=lambda: count(1))
    topics: set[int] = field(default_factory=set)
    closed_topics: set[int] = field(default_factory=set)
    username: str = ""
    """Only a public group has one."""
    is_forum: bool = False
    bot_manages_topics: bool = False
    left: set[int] = field(default_factory=set)
    """The users who are not in it any more."""
    migrated_to: int | None = None

    def describe(self) -> Json:
        name = {"first_name" if self.type == "private" else "title": self.name}
        name |= {"username": self.username} if self.username else {}
        return {"id": self.id, "type": self.type, **name} | (
            {"is_forum": True} if self.is_forum else {}
        )

    def add(self, sender: Json, fields: Json, *, topic: int | None = None) -> Json:
        number = next(self.numbers)
        message = {"message_id": number, "from": sender, "chat": self.describe()}
        message["date"] = int(time.time())
        if topic:
            message |= {"is_topic_message": True, "message_thread_id": topic}
            message["reply_to_message"] = self.messages[topic]
        self.messages[number] = message = message | fields
        return message

    def add_topic(self, sender: Json, name: str) -> Json:
        """Returns the message that opens the topic, and gives it its number."""
        created = self.add(sender, {"forum_topic_created": {"name": name, "icon_color": 0x6FB9F0}})
        self.topics.add(created["message_id"])
        return created

    def reply_to(self, number: int) -> Json:
        """The field of a reply, which does not say what that message answered in its turn."""
        answered = {k: v for k, v in self.messages[number].items() if k != "reply_to_message"}
        return {"reply_to_message": answered}


@dataclass(kw_only=True)
class Post:
    """A message of the bot's."""

    shown: Shown
    message: Json
    buttons: dict[str, str] = field(default_factory=dict)
    """The latest callback data of every label that it has had."""


class World:
    def __init__(self) -> None:
        number = 7_000_000_000 + secrets.randbelow(10**9)
        self.bot: Json = {"id": number, "is_bot": True, "first_name": "Crewline"}
        self.bot["username"] = "crewline_bot"
        self.token = f"{self.bot['id']}:made-up-{secrets.token_hex(12)}"
        self.users: dict[int, Json] = {}
        self.chats: dict[int, Chat] = {}
        self.posts: dict[str, Post] = {}
        self.files: dict[str, bytes] = {}
        self.unanswered_clicks: set[str] = set()
        self.never_started: set[str] = set()
        """The people who have not yet written to the bot, so that it cannot write to them."""
        self.has_privacy_mode = False
        self.has_direct_topics = False
        self.webhook = ""
        self.menus: dict[str, list[Json]] = {}
        """By language. That of the default menu is empty."""
        self.missing_methods: set[str] = set()
        """Those that an older server of the Bot API lacks."""
        self._numbers = count(1)
        """A supergroup numbers its own messages, and all other chats share these."""

    def chat(self, number: int) -> Chat:
        """A chat that the bot can act in."""
        if not (chat := self.chats.get(number)):
            raise bad_request("chat not found", is_ordinary=True)
        if str(chat.id) in self.never_started:
            why = "Forbidden: bot can't initiate conversation with a user"
            raise TelegramError(403, why, is_ordinary=True)
        if chat.migrated_to:
            why = "group chat was upgraded to a supergroup chat"
            raise bad_request(why, is_ordinary=True, migrate_to_chat_id=chat.migrated_to)
        return chat

    def user(self, name: str, *, is_bot: bool = False) -> Json:
        number = 1_000_000_000 + zlib.crc32(name.encode(errors="surrogatepass"))
        chat = Chat(id=number, type="private", name=name, known_as=number, numbers=self._numbers)
        self.chats.setdefault(number, chat)
        user = {"id": number, "is_bot": is_bot, "first_name": name, "username": f"{name}_tg"}
        return self.users.setdefault(number, user)

    def group(self, name: str, kind: str, *, known_as: int | None = None) -> Chat:
        number = -zlib.crc32(name.encode(errors="surrogatepass")) - (
            10**12 if kind == "supergroup" else 1
        )
        chat = Chat(id=number, type=kind, name=name, known_as=known_as or number)
        if kind != "supergroup":
            chat.numbers = self._numbers
        return self.chats.setdefault(number, chat)

    def file(self, name: str, content: bytes) -> Json:
        self.files[file := secrets.token_urlsafe(12)] = content
        return self.describe_file(file) | {"file_name": name}

    def photo(self, content: bytes) -> Json:
        """One size of a photo. A larger file is a larger picture."""
        size = {"width": len(content), "height": len(content)}
        return self.describe_file(self.file("", content)["file_id"]) | size

    def describe_file(self, file: str) -> Json:
        return {"file_id": file, "file_unique_id": file[:8], "file_size": len(self.files[file])}


def id_of(message: Json) -> str:
    return f"{message['chat']['id']}.{message['message_id']}"
