"""What people do in a simulated Telegram."""

import re
import secrets
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from aiohttp import web

from bot.testing.platform import Shown, Simulator
from bot.testing.telegram.entities import MAX_TEXT, USERNAME, units
from bot.testing.telegram.server import Server
from bot.testing.telegram.updates import Updates
from bot.testing.telegram.world import Chat, Json, World, id_of

_COMMAND = re.compile(r"(?<![\w/])/\w{1,64}(@\w+)?(?![\w/])", re.ASCII)


class TelegramSimulator(Simulator):
    """A thread is a chain of replies, and a forum's topic is a chat."""

    platform = "telegram"
    finds_posts_after_a_kill = False

    def __init__(
        self, *, enforce_rates: bool = False, tls: ssl.SSLContext | None = None, hostname: str = ""
    ) -> None:
        super().__init__(enforce_rates=enforce_rates, tls=tls, hostname=hostname)
        self.world = World()
        self.updates = Updates(self)
        self._payloads: dict[str, list[Json]] = {}

    def routes(self) -> Sequence[web.RouteDef]:
        server = Server(self, self.world, self.updates, self.observe)
        return [
            web.post("/bot{token}/{method}", server.call),
            web.get("/file/bot{token}/documents/{file}", server.download),
        ]

    def observe(self, shape: str, payload: object) -> None:
        """Override it to see all traffic. `shape` is `METHOD`, `METHOD result` or a type's name."""

    def settings(self) -> Mapping[str, Any]:
        return {"platform": self.platform, "bot_token": self.world.token, "api_url": self.url}

    def person(self, name: str) -> str:
        return str(self.world.user(name)["id"])

    def outsider(self, name: str) -> str:
        """Telegram has no organisations, so nothing tells them from anyone else."""
        return self.person(name)

    def other_bot(self, name: str) -> str:
        return str(self.world.user(name, is_bot=True)["id"])

    def direct_chat(self, person: str) -> str:
        return person

    def group(self, name: str, people: Sequence[str] = (), *, is_basic: bool = False) -> str:
        return str(self.world.group(name, "group" if is_basic else "supergroup").known_as)

    def set_public(self, chat: str, is_public: bool) -> None:
        group, _ = self._place(chat)
        group.username = f"group{-group.id}" if is_public else ""

    def forum(self, name: str, *, bot_manages_topics: bool) -> str:
        chat = self.world.group(name, "supergroup")
        chat.is_forum, chat.bot_manages_topics = True, bot_manages_topics
        return str(chat.id)

    def topic(self, group: str, name: str) -> str:
        """The id of a new topic in a supergroup or a direct chat."""
        chat, _ = self._place(group)
        chat.is_forum = chat.type == "supergroup"
        return f"{group}_{chat.add_topic(self.world.user('founder'), name)['message_id']}"

    def close_topic(self, topic: str) -> None:
        chat, number = self._place(topic)
        assert number
        chat.closed_topics.add(number)

    def delete_topic(self, topic: str) -> None:
        """Its messages go with it, and a bot is not told."""
        chat, number = self._place(topic)
        chat.topics -= {number}
        for message in [
            it for it in chat.messages.values() if it.get("message_thread_id") == number
        ]:
            del chat.messages[message["message_id"]]
            if post := self.world.posts.get(id_of(message)):
                post.shown.delete()

    def upgrade(self, group: str) -> list[Json]:
        """Make a basic group a supergroup. Returns the updates that say so, to `emit`."""
        old, _ = self._place(group)
        new, admin = self.world.group(old.name, "supergroup", known_as=old.id), self.world.user("a")
        old.migrated_to = new.id
        return [
            {"message": new.add(admin, {"migrate_from_chat_id": old.id})},
            {"message": old.add(admin, {"migrate_to_chat_id": new.id})},
        ]

    async def send(
        self,
        sender: str,
        chat: str,
        text: str,
        *,
        thread: str | None = None,
        mention: bool = False,
        files: Sequence[tuple[str, bytes]] = (),
        fields: Json | None = None,
    ) -> str:
        """`thread` may be any message, to reply to. `fields` are laid over the message's own.

        As in Telegram's apps, several files make an album, and a long text is cut.
        """
        typed = f"@{self.world.bot['username']} {text}".strip() if mention else text
        payloads = [
            self.write(sender, chat, part | (fields or {}), reply_to=thread)
            for part in self._parts(typed, files)
        ]
        message = id_of(payloads[0]["message"])
        self._payloads[message] = [
            payload for payload in payloads if self._is_heard(payload["message"])
        ]
        await self.redeliver(message)
        return message

    def write(self, sender: str, chat: str, fields: Json, *, reply_to: str | None = None) -> Json:
        """Put a message in a chat. Returns its update, which is not yet on its way."""
        place, topic = self._place(chat)
        self.world.never_started.discard(chat)
        reply = place.reply_to(int(reply_to.partition(".")[2])) if reply_to else {}
        return {"message": place.add(self.world.users[int(sender)], reply | fields, topic=topic)}

    def forward(self, sender: str, chat: str, author: str, fields: Json) -> Json:
        """As `write`, for a message of `author`'s that is forwarded."""
        origin = {"type": "user", "date": 1, "sender_user": self.world.users[int(author)]}
        return self.write(sender, chat, fields | {"forward_origin": origin})

    async def emit(self, *payloads: Json) -> None:
        """Deliver any updates, and wait until they are confirmed."""
        await self.updates.deliver("an update", *payloads)

    async def edit(self, message: str, text: str, *, mention: bool = False) -> None:
        """Have its author change a message's text. `mention` is as in `send`."""
        chat, number = self._holding(message)
        text = f"@{self.world.bot['username']} {text}" if mention else text
        typed = self._typed(text, "text", "entities") | {"edit_date": int(time.time())}
        chat.messages[number] = chat.messages[number] | typed
        await self.emit({"edited_message": chat.messages[number]})

    async def delete(self, message: str) -> None:
        """A bot is not told."""
        chat, number = self._holding(message)
        del chat.messages[number]

    async def redeliver(self, message: str) -> None:
        await self.updates.deliver(message, *self._payloads[message])

    async def click(self, sender: str, message: Shown, label: str) -> None:
        post = self.world.posts[message.id]
        if label not in post.buttons:
            raise AssertionError(f"{message.text!r} never had {label!r}, only {list(post.buttons)}")
        self.world.unanswered_clicks.add(click := str(secrets.randbits(63)))
        query = {"id": click, "from": self.world.users[int(sender)], "message": dict(post.message)}
        query |= {"chat_instance": str(post.message["chat"]["id"]), "data": post.buttons[label]}
        await self.emit({"callback_query": query})

    async def add_bot(self, inviter: str, chat: str) -> None:
        await self.emit(self.write(inviter, chat, {"new_chat_members": [self.world.bot]}))

    def go_silent(self) -> None:
        if self.updates.poll:
            self.updates.poll.is_silent = True

    async def drop_sockets(self) -> None:
        if (poll := self.updates.poll) and poll.request.transport:
            poll.request.transport.close()

    def _place(self, chat: str) -> tuple[Chat, int | None]:
        number, _, topic = chat.partition("_")
        found = self.world.chats[int(number)]
        return self.world.chats[found.migrated_to or found.id], int(topic) if topic else None

    def _holding(self, message: str) -> tuple[Chat, int]:
        chat, _, number = message.partition(".")
        return self.world.chats[int(chat)], int(number)

    def _parts(self, text: str, files: Sequence[tuple[str, bytes]]) -> list[Json]:
        if not files:
            return [self._typed(piece, "text", "entities") for piece in _cut(text)] or [{}]
        album = {"media_group_id": str(secrets.randbits(63))} if len(files) > 1 else {}
        captions = [self._typed(text, "caption", "caption_entities")] if text else []
        documents = [{"document": self.world.file(*file)} | album for file in files]
        return [file | (caption or {}) for file, caption in zip_longest(documents, captions)]

    def _typed(self, text: str, text_field: str, entities_field: str) -> Json:
        """`@` and a person's id is them picked from the list, which gives a mention by id."""
        typed, entities = "", list[Json]()
        for index, piece in enumerate(re.split(r"(?<!\w)@(\d+)", text)):
            if index % 2 and (user := self.world.users.get(int(piece))):
                span = {"offset": units(typed), "length": units(user["first_name"])}
                entities.append({"type": "text_mention", "user": user, **span})
                typed += user["first_name"]
            else:
                typed += f"@{piece}" if index % 2 else piece
        for kind, pattern in (("mention", USERNAME), ("bot_command", _COMMAND)):
            for found in pattern.finditer(typed):
                span = {"offset": units(typed[: found.start()]), "length": len(found[0])}
                entities.append({"type": kind, **span})
        return {text_field: typed, entities_field: entities}

    def _is_heard(self, message: Json) -> bool:
        """Bots never hear each other. Privacy mode leaves replies and commands, not mentions."""
        bot = self.world.bot
        if message["from"]["is_bot"] and "sender_chat" not in message:
            return False
        if message["chat"]["type"] == "private" or not self.world.has_privacy_mode:
            return True
        is_command = re.match(rf"/\w+@{bot['username']}\b", message.get("text", ""))
        return bool(is_command) or message.get("reply_to_message", {}).get("from") == bot


def _cut(text: str) -> Iterator[str]:
    """An app cuts a long text at the last line break in the second half of what fits."""
    while len(text) > MAX_TEXT:
        at = text.rfind("\n", MAX_TEXT // 2, MAX_TEXT)
        yield text[:MAX_TEXT] if at < 0 else text[:at]
        text = text[MAX_TEXT:] if at < 0 else text[at + 1 :]
    if text:
        yield text
