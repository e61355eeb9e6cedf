"""The people, chats, messages and files of a simulated Telegram."""

import secrets
import time
import zlib
from dataclasses import dataclass, field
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
    last_number: int = 0
    topics: set[int] = field(default_factory=set)
    left: set[int] = field(default_factory=set)
    """The users who are not in it any more."""
    migrated_to: int | None = None

    def describe(self) -> Json:
        name = {"first_name" if self.type == "private" else "title": self.name}
        return {"id": self.id, "type": self.type, **name}

    def add(self, sender: Json, fields: Json, *, topic: int | None = None) -> Json:
        self.last_number += 1
        message = {"message_id": self.last_number, "from": sender, "chat": self.describe()}
        message["date"] = int(time.time())
        if topic:
            message |= {"is_topic_message": True, "message_thread_id": topic}
            message["reply_to_message"] = self.messages[topic]
        self.messages[self.last_number] = message = message | fields
        return message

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
        self.webhook = ""

    def user(self, name: str, *, is_bot: bool = False) -> Json:
        number = 1_000_000_000 + zlib.crc32(name.encode(errors="surrogatepass"))
        self.chats.setdefault(number, Chat(id=number, type="private", name=name, known_as=number))
        user = {"id": number, "is_bot": is_bot, "first_name": name, "username": f"{name}_tg"}
        return self.users.setdefault(number, user)

    def group(self, name: str, kind: str, *, known_as: int | None = None) -> Chat:
        number = -zlib.crc32(name.encode(errors="surrogatepass")) - (
            10**12 if kind == "supergroup" else 1
        )
        chat = Chat(id=number, type=kind, name=name, known_as=known_as or number)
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
