"""What people do in a simulated Slack workspace."""

import re
import ssl
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from aiohttp import web

from bot.testing.platform import Shown, Simulator
from bot.testing.slack.methods import Methods
from bot.testing.slack.observer import Observer
from bot.testing.slack.server import Server
from bot.testing.slack.sockets import SocketMode
from bot.testing.slack.surfaces import Surfaces
from bot.testing.slack.workspace import Channel, File, Json, User, Workspace, named_id, random_id

_OTHER_TEAM, _SIBLING_TEAM, _GRID = "TELSEWHERE", "TSIBLING", "EGRID"


class SlackSimulator(Simulator, Observer):
    platform = "slack"
    command_prefix = "!"

    def __init__(
        self, *, enforce_rates: bool = False, tls: ssl.SSLContext | None = None, hostname: str = ""
    ) -> None:
        super().__init__(enforce_rates=enforce_rates, tls=tls, hostname=hostname)
        self.workspace = Workspace()
        self._socket_mode = SocketMode(self, self.workspace, observer=self)
        self._methods = Methods(self, self.workspace, self._socket_mode)
        self.surfaces = Surfaces(self, self.workspace)
        self._methods.by_name |= self.surfaces.by_name
        self._payloads: dict[str, list[Json]] = {}
        self._retries: Counter[str] = Counter()

    def routes(self) -> Sequence[web.RouteDef]:
        server = Server(self, self.workspace, self._methods, observer=self)
        return [
            web.route("*", "/api/{method}", server.call),
            web.get("/link/", self._socket_mode.serve),
            web.post("/respond/{secret}", self.surfaces.respond),
            web.post("/upload/{file}", server.upload),
            web.get("/files-pri/{file}/{name}", server.download),
        ]

    def settings(self) -> Mapping[str, Any]:
        return {
            "platform": self.platform,
            "bot_token": self.workspace.bot_token,
            "app_token": self.workspace.app_token,
            "api_url": f"{self.url}/api/",
        }

    def person(self, name: str) -> str:
        return self.workspace.user(name).id

    def outsider(self, name: str) -> str:
        return self.workspace.user(name, team=_OTHER_TEAM).id

    def sibling(self, name: str) -> str:
        """The id of a person from another workspace of the same Enterprise Grid.

        The workspace joins the Grid here, so call it before the bot connects.
        """
        user = self.workspace.user(name, team=_SIBLING_TEAM)
        user.enterprise = self.workspace.enterprise = _GRID
        return user.id

    def other_bot(self, name: str) -> str:
        return self.workspace.user(name, is_bot=True).id

    def direct_chat(self, person: str) -> str:
        return self.workspace.direct(person).room.id

    def group(self, name: str, people: Sequence[str] = ()) -> str:
        room = self.workspace.channel(named_id("C", name), name=name, kind="channel").room
        room.people = set(people)
        return room.id

    def set_public(self, chat: str, is_public: bool) -> None:
        self.workspace.channels[chat].kind = "channel" if is_public else "group"

    def without_bot(self, people: Sequence[str], *, is_direct: bool = False) -> str:
        """The id of a new public channel, or direct chat, that holds only these people."""
        chat, kind = (random_id("D"), "im") if is_direct else (random_id("C"), "channel")
        channel = self.workspace.channel(chat, name=chat.lower(), kind=kind)
        channel.has_bot, channel.room.people = False, set(people)
        return chat

    def status_line(self, chat: str, thread: str) -> str:
        return self.workspace.channels[chat].status_lines.get(thread, "")

    def user_group(self, name: str, people: Sequence[str] = ()) -> str:
        """The id of the user group with this name, which from now on holds these people."""
        self.workspace.user_groups[group := named_id("S", name)] = list(people)
        return group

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
        """`fields` are laid over the message's own: `blocks`, say, or `text` as Slack's markup.

        One that is None is left out.
        """
        user, channel = self._cast(sender, chat)
        ts = self.workspace.timestamp()
        message: Json = {"type": "message", "ts": ts, "user": user.id, "team": user.team}
        message["text"] = self._markup(text, mention=mention)
        if thread:
            message["thread_ts"] = thread
        if user.bot_id:
            message["bot_id"] = user.bot_id
        if files:
            stored = [self.workspace.file(name, len(content), content) for name, content in files]
            message |= {"subtype": "file_share", "files": [self.describe(f, user) for f in stored]}
        message = {k: v for k, v in (message | (fields or {})).items() if v is not None}
        channel.messages[ts] = message

        events = [channel.event(message), *self._app_mention(channel, message)]
        is_shared = self.workspace.is_shared(channel, [sender])
        self._payloads[ts] = [
            self._socket_mode.event(event, is_shared=is_shared) for event in events
        ]
        await self._socket_mode.deliver(ts, "events_api", self._payloads[ts])
        return ts

    def describe(self, file: File, owner: User) -> Json:
        """A file as a message holds it."""
        return self._methods.describe(file) | {"user": owner.id, "user_team": owner.team}

    async def edit(self, message: str, text: str, *, mention: bool = False) -> None:
        """Have its author change a message's text. `mention` is as in `send`."""
        channel = self._holding(message)
        before = channel.messages[message]
        edited = {"user": before["user"], "ts": self.workspace.timestamp()}
        now = before | {"text": self._markup(text, mention=mention), "edited": edited}
        channel.messages[message] = now
        await self._change(channel, "message_changed", message=now, previous_message=before)
        for event in self._app_mention(channel, now):
            await self.emit(event)

    async def delete(self, message: str) -> None:
        channel = self._holding(message)
        before = channel.messages.pop(message)
        await self._change(channel, "message_deleted", deleted_ts=message, previous_message=before)

    async def redeliver(self, message: str) -> None:
        self._retries[message] += 1
        await self._socket_mode.deliver(
            message, "events_api", self._payloads[message], attempt=self._retries[message]
        )

    async def click(self, sender: str, message: Shown, label: str) -> None:
        user, channel = self._cast(sender, message.chat)
        buttons = self.workspace.posts[message.id].buttons
        if label not in buttons:
            raise AssertionError(f"{message.text!r} never had {label!r}, only {list(buttons)}")
        payload = {
            "type": "block_actions",
            "trigger_id": random_id("trigger."),
            "response_url": self.surfaces.response_url(sender, message.chat),
            "team": {"id": self.workspace.team, "domain": "example"},
            "user": {"id": user.id, "username": user.name, "team_id": user.team},
            "channel": {"id": message.chat, "name": channel.room.name},
            "container": {"type": "message", "channel_id": message.chat, "message_ts": message.id},
            "actions": [
                buttons[label] | {"block_id": "actions", "action_ts": self.workspace.timestamp()}
            ],
        }
        if grid := self.workspace.enterprise:
            payload["enterprise"] = {"id": grid, "name": "Example"}
        await self.deliver("interactive", payload)

    async def add_bot(self, inviter: str, chat: str) -> None:
        _, channel = self._cast(inviter, chat)
        bot, ts = self.workspace.bot.id, self.workspace.timestamp()
        joining = self.workspace.joining(chat) | {"inviter": inviter}
        notice = {"subtype": "channel_join", "ts": ts, "text": f"<@{bot}> has joined the channel"}
        await self.emit(joining)
        await self.emit(channel.event(joining | notice | {"type": "message"}))

    async def slash_command(self, sender: str, chat: str, text: str = "") -> None:
        """Type `/crewline` and `text`."""
        user, channel = self._cast(sender, chat)
        payload = {
            "command": "/crewline",
            "text": self._markup(text),
            "trigger_id": random_id("trigger."),
            "team_id": user.team,
            "team_domain": "example",
            "user_id": user.id,
            "user_name": user.name,
            "channel_id": chat,
            "channel_name": channel.room.name,
            "response_url": self.surfaces.response_url(sender, chat),
        }
        await self.deliver("slash_commands", payload)

    async def shortcut(self, sender: str, message: str) -> None:
        """Use the app's shortcut on a message."""
        user, channel = self._cast(sender, self._holding(message).room.id)
        payload = {
            "type": "message_action",
            "callback_id": "hand_over",
            "trigger_id": random_id("trigger."),
            "action_ts": self.workspace.timestamp(),
            "team": {"id": self.workspace.team, "domain": "example"},
            "user": {"id": user.id, "name": user.name, "team_id": user.team},
            "channel": {"id": channel.room.id, "name": channel.room.name},
            "message_ts": message,
            "message": channel.messages[message],
            "response_url": self.surfaces.response_url(sender, channel.room.id),
        }
        await self.deliver("interactive", payload)

    async def open_home(self, person: str) -> str:
        """Open the Home tab, and return its text once the bot has published it."""
        self.surfaces.homes.pop(person, None)
        await self._act("app_home_opened", person, self.direct_chat(person), tab="home")
        return await self.until(lambda: self.surfaces.homes.get(person))

    async def press_stop(self, sender: str, chat: str, thread: str) -> None:
        """Press the Stop of a thread's agent session."""
        await self._act(
            "agent_session_stopped", sender, chat, thread_ts=thread, streaming_message_ts=[]
        )

    async def rename_session(self, sender: str, chat: str, thread: str, title: str) -> None:
        session = self.surfaces.agent_sessions[thread]
        titles = {"previous_title": session.title, "title": title, "team_id": self.workspace.team}
        session.title = title
        await self._act("agent_session_title_changed", sender, chat, thread_ts=thread, **titles)

    async def _act(self, kind: str, sender: str, chat: str, **fields: object) -> None:
        now = self.workspace.timestamp()
        await self.emit({"type": kind, "user": sender, "channel": chat, "event_ts": now, **fields})

    async def emit(self, event: Json) -> None:
        """Deliver any event of the Events API and wait for its acknowledgement."""
        await self.deliver("events_api", self._socket_mode.event(event))

    async def deliver(self, kind: str, payload: Json) -> None:
        """Deliver any payload in an envelope of this type and wait for its acknowledgement."""
        await self._socket_mode.deliver(f"an envelope of type {kind}", kind, [payload])

    async def ask_to_reconnect(self, reason: str = "refresh_requested") -> None:
        """Send a `disconnect` envelope. After a `warning`, a socket works until it is closed."""
        await self._socket_mode.ask_to_reconnect(reason)

    def answer_with(self, method: str, *codes: str) -> None:
        """Answer the next calls of a method with these error codes, one each."""
        self.workspace.errors.setdefault(method, []).extend(codes)

    def withhold(self, method: str, scope: str | None) -> None:
        """Refuse a method for want of this scope, or with None allow it again."""
        self.workspace.withheld[method] = scope

    def _holding(self, message: str) -> Channel:
        [channel] = (
            channel for channel in self.workspace.channels.values() if message in channel.messages
        )
        return channel

    async def _change(self, channel: Channel, subtype: str, **fields: object) -> None:
        event = {"type": "message", "subtype": subtype, "ts": self.workspace.timestamp(), **fields}
        await self.emit(channel.event(event))

    def _app_mention(self, channel: Channel, message: Json) -> list[Json]:
        """The second event by which Slack tells of a mention, if there is one."""
        if channel.kind == "im" or f"<@{self.workspace.bot.id}>" not in message.get("text", ""):
            return []
        event = channel.event(message) | {"type": "app_mention"}
        return [{k: v for k, v in event.items() if k not in ("subtype", "channel_type")}]

    def _cast(self, sender: str, chat: str) -> tuple[User, Channel]:
        if sender not in self.workspace.users or chat not in self.workspace.channels:
            raise AssertionError(f"{sender} or {chat} is not an id that this simulator gave out")
        return self.workspace.users[sender], self.workspace.channels[chat]

    def _markup(self, text: str, *, mention: bool = False) -> str:
        """What Slack's client makes of typed text."""

        def convert(found: re.Match[str]) -> str:
            if found["url"]:
                return f"<{found['url']}>"
            if found["who"] == "all":
                return "<!channel>"
            return f"<@{found['who']}>" if found["who"] in self.workspace.users else found[0]

        escaped = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        typed = r"(?P<url>https?://(?:[\w./?=%#:~+-]|&amp;)+)|(?<!\w)@(?P<who>\w+)"
        markup = re.sub(typed, convert, escaped, flags=re.ASCII)
        return f"<@{self.workspace.bot.id}> {markup}".strip() if mention else markup
