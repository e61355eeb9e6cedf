"""People's side of the simulated Lark."""

import json
import re
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any

from aiohttp import web

from bot.testing.lark.cardkit import CardKit
from bot.testing.lark.chats import Chats
from bot.testing.lark.documents import Documents
from bot.testing.lark.front import Front
from bot.testing.lark.history import History
from bot.testing.lark.messages import Messages
from bot.testing.lark.push import Push
from bot.testing.lark.reactions import Reactions
from bot.testing.lark.tenant import Chat, Json, Posted, Refusal, Tenant, User, new_id, thread_id
from bot.testing.platform import NotAcknowledged, Shown, Simulator


class LarkSimulator(Simulator):
    platform = "lark"

    def __init__(
        self, *, enforce_rates: bool = False, tls: ssl.SSLContext | None = None, hostname: str = ""
    ) -> None:
        super().__init__(enforce_rates=enforce_rates, tls=tls, hostname=hostname)
        self.tenant = Tenant(self)
        self.front = Front(self.tenant)
        self.push = Push(self.tenant)
        self.cardkit = CardKit(self.tenant)
        self.documents = Documents()
        self.click_frame_type = "event"
        """Clicks have been seen to come as `event` and as `card`."""

    def routes(self) -> Sequence[web.RouteDef]:
        return [
            *self.front.routes(),
            *self.push.routes(),
            *self.cardkit.routes(self.front),
            *self.documents.routes(self.front),
            *Messages(self.tenant, self.cardkit).routes(self.front),
            *Reactions(self.tenant).routes(self.front),
            *History(self.tenant).routes(self.front),
            *Chats(self.tenant).routes(self.front),
        ]

    def settings(self) -> Mapping[str, Any]:
        return {
            "platform": self.platform,
            "app_id": self.tenant.app_id,
            "app_secret": self.tenant.app_secret,
            "api_url": self.url,
        }

    def person(self, name: str) -> str:
        return self._user("ou", User(name=name, tenant=self.tenant.key))

    def outsider(self, name: str) -> str:
        return self._user("ou_outside", User(name=name, tenant="another_tenant"))

    def other_bot(self, name: str) -> str:
        return self._user("ou_bot", User(name=name, tenant=self.tenant.key, is_bot=True))

    def direct_chat(self, person: str) -> str:
        return self.tenant.direct_chat(person)

    def group(self, name: str, people: Sequence[str] = ()) -> str:
        return self._chat(_id("oc_group", name), Chat(members=set(people)))

    def set_public(self, chat: str, is_public: bool) -> None:
        self.tenant.chats[chat].is_public = is_public

    def topic_group(self, name: str, people: Sequence[str] = ()) -> str:
        """A group in which every message starts a thread or is in one."""
        return self._chat(_id("oc_topics", name), Chat(members=set(people), has_topics=True))

    async def send(
        self,
        sender: str,
        chat: str,
        text: str,
        *,
        thread: str | None = None,
        mention: bool = False,
        files: Sequence[tuple[str, bytes]] = (),
    ) -> str:
        text, mentions = self._with_placeholders(f"@{self.tenant.bot} {text}" if mention else text)
        entries = [{"file_key": new_id("file_v3"), "file_name": name} for name, _ in files]
        content: Json
        if not files:
            kind, content = "text", {"text": text}
        elif len(files) == 1 and not text:
            kind, content = "file", entries[0]
        else:
            rows = [_row(line) for line in text.split("\n")]
            kind, content = "post", {"title": "", "content": rows, "files": entries}
        resources = {
            ("file", entry["file_key"]): data
            for entry, (_, data) in zip(entries, files, strict=True)
        }
        return await self.send_content(
            sender, chat, kind, content, thread=thread, mentions=mentions, resources=resources
        )

    async def send_content(
        self,
        sender: str,
        chat: str,
        kind: str,
        content: Json,
        *,
        thread: str | None = None,
        mentions: Sequence[str] = (),
        resources: Mapping[tuple[str, str], bytes] | None = None,
        quoting: str | None = None,
        forwarding: Sequence[str] = (),
        is_heard: bool = True,
    ) -> str:
        """Send any kind of message. `mentions` are who `@_user_1` and so on stand for.

        The bot gets no event for one that is not heard, as for a chat that it is not in.
        """
        message_id, place, user = new_id("om"), self.tenant.chats[chat], self.tenant.users[sender]
        message: Json = {
            "message_id": message_id,
            "chat_id": chat,
            "chat_type": "p2p" if place.is_direct else "group",
            "create_time": str(int(time.time() * 1000)),
            "message_type": kind,
            "content": json.dumps(content, ensure_ascii=False),
        }
        if thread and not self.tenant.omits_roots:
            message |= {"root_id": thread, "parent_id": thread}
        if quoting:
            message |= {"root_id": thread or quoting, "parent_id": quoting}
        if thread or place.has_topics:
            message["thread_id"] = thread_id(thread or message_id)
        if mentions:
            message["mentions"] = [self._mention(*mention) for mention in enumerate(mentions, 1)]
        author = {
            "sender_id": {"open_id": sender},
            "sender_type": "bot" if user.is_bot else "user",
            "tenant_key": user.tenant,
        }
        self.tenant.messages[message_id] = Posted(
            chat=chat,
            root=thread,
            resources=dict(resources or {}),
            event={"sender": author, "message": message},
            forwarded=forwarding,
        )
        if is_heard:
            await self.redeliver(message_id)
        return message_id

    async def redeliver(self, message: str) -> None:
        event = self.tenant.messages[message].event
        if not await self.push.deliver("im.message.receive_v1", event):
            raise NotAcknowledged(message)

    async def edit(self, message: str, text: str, *, mention: bool = False) -> None:
        """Have its author change a message's text."""
        event = self.tenant.messages[message].event
        text, mentions = self._with_placeholders(f"@{self.tenant.bot} {text}" if mention else text)
        last = int(event["message"].get("update_time", 0))
        event["message"] |= {
            "content": json.dumps({"text": text}, ensure_ascii=False),
            "mentions": [self._mention(*mention) for mention in enumerate(mentions, 1)],
            "update_time": str(max(int(time.time() * 1000), last + 1)),
        }
        if not await self.push.deliver("im.message.updated_v1", event):
            raise NotAcknowledged(f"the edit of {message}")

    def answer_with(self, endpoint: str, *codes: int, status: int = 400) -> None:
        """Have the next calls to an endpoint fail, one for each code.

        An endpoint is named as in `Front.calls`, or is `issue_token` or `discover`.
        """
        refusals = (
            Refusal(code, "a scripted fault", status=status, listed=False) for code in codes
        )
        self.tenant.scripted[endpoint].extend(refusals)

    async def click(self, sender: str, message: Shown, label: str) -> None:
        actions = self.tenant.messages[message.id].actions
        if label not in actions:
            raise AssertionError(f"The message never had a button {label!r}, only {list(actions)}")
        event = {
            "operator": {"open_id": sender, "tenant_key": self.tenant.users[sender].tenant},
            "token": new_id("c"),
            "action": {"tag": "button", "value": actions[label]},
            "host": "im_message",
            "context": {"open_message_id": message.id, "open_chat_id": message.chat},
        }
        frame_type = self.click_frame_type
        if not await self.push.deliver("card.action.trigger", event, frame_type=frame_type):
            raise NotAcknowledged(f"a click on {label}")

    async def add_bot(self, inviter: str, chat: str) -> None:
        event = {
            "chat_id": chat,
            "operator_id": {"open_id": inviter},
            "operator_tenant_key": self.tenant.users[inviter].tenant,
        }
        if not await self.push.deliver("im.chat.member.bot.added_v1", event):
            raise NotAcknowledged(f"joining {chat}")

    def recall(self, message: str) -> None:
        """Withdraw a message, without telling the bot."""
        self.tenant.messages[message].is_recalled = True

    async def delete(self, message: str) -> None:
        """Recall a message, and tell the bot."""
        self.recall(message)
        chat = self.tenant.messages[message].chat
        event = {"message_id": message, "chat_id": chat, "recall_type": "message_owner"}
        if not await self.push.deliver("im.message.recalled_v1", event):
            raise NotAcknowledged(f"the recall of {message}")

    def advance(self, seconds: float) -> None:
        """Move Lark's clock on, so that streams, uuids, tokens and cards expire."""
        self.tenant.skew += seconds

    def _user(self, prefix: str, user: User) -> str:
        open_id = _id(prefix, user.name)
        self.tenant.users[open_id] = user
        return open_id

    def _chat(self, chat_id: str, chat: Chat) -> str:
        self.tenant.chats[chat_id] = chat
        return chat_id

    def _with_placeholders(self, text: str) -> tuple[str, list[str]]:
        mentions: list[str] = []

        def placeholder(match: re.Match[str]) -> str:
            if match[1] == "all":
                return "@_all"
            if match[1] not in self.tenant.users:
                return match[0]
            mentions.append(match[1])
            return f"@_user_{len(mentions)}"

        return re.sub(r"@(\w+)", placeholder, text, flags=re.ASCII), mentions

    def _mention(self, number: int, open_id: str) -> Json:
        user = self.tenant.users[open_id]
        return {
            "key": f"@_user_{number}",
            "id": {"open_id": open_id},
            "name": user.name,
            "mentioned_type": "bot" if user.is_bot else "user",
            "tenant_key": user.tenant,
        }


def _id(prefix: str, name: str) -> str:
    """An id that is readable in a failing test and the same in every run."""
    return f"{prefix}_" + re.sub(r"[^A-Za-z0-9]", lambda match: f"_{ord(match[0]):x}", name)


def _row(line: str) -> list[Json]:
    pieces = re.split(r"(@_user_\d+|@_all)", line)
    return [
        {"tag": "at", "user_id": piece} if place % 2 else {"tag": "text", "text": piece}
        for place, piece in enumerate(pieces)
        if piece
    ]
