"""The Web API methods that make, list and read conversations. They raise `SlackError`."""

import re
from collections.abc import Awaitable, Callable, Sequence

from bot.testing.platform import Simulator
from bot.testing.slack.sockets import SocketMode
from bot.testing.slack.workspace import Json, SlackError, Workspace, random_id

MAX_PAGE = 100
"""Slack may give fewer items than were asked for."""


class Conversations:
    def __init__(self, stage: Simulator, workspace: Workspace, sockets: SocketMode) -> None:
        self._stage = stage
        self._workspace = workspace
        self._sockets = sockets
        self.by_name: dict[str, Callable[[Json], Awaitable[Json]]] = {
            "conversations.archive": self._archive,
            "conversations.create": self._create,
            "conversations.history": self._history,
            "conversations.info": self._channel_info,
            "conversations.invite": self._invite,
            "conversations.list": self._list,
            "conversations.members": self._members,
            "conversations.open": self._open_direct,
            "conversations.rename": self._rename,
            "conversations.replies": self._replies,
            "users.conversations": self._list,
        }

    async def _channel_info(self, arguments: Json) -> Json:
        channel = self._workspace.visible(arguments["channel"])
        if channel.kind == "im":
            return {"channel": {"id": channel.room.id, "is_im": True}}
        room, is_private = channel.room, channel.kind != "channel"
        return {"channel": {"id": room.id, "name": room.name, "is_private": is_private}}

    async def _history(self, arguments: Json) -> Json:
        messages = self._workspace.joined(arguments["channel"]).messages.values()
        threads = {
            message["thread_ts"]: {"thread_ts": message["thread_ts"], "latest_reply": message["ts"]}
            for message in messages
            if "thread_ts" in message
        }
        top = [
            message | threads.get(message["ts"], {})
            for message in messages
            if "thread_ts" not in message or message.get("subtype") == "thread_broadcast"
        ]
        return _transcript(top[::-1], arguments)

    async def _replies(self, arguments: Json) -> Json:
        messages, root = self._workspace.joined(arguments["channel"]).messages, arguments["ts"]
        if root not in messages:
            raise SlackError("thread_not_found")
        thread = [
            message
            for message in messages.values()
            if message.get("thread_ts", message["ts"]) == root
        ]
        return _transcript(thread, arguments)

    async def _open_direct(self, arguments: Json) -> Json:
        if arguments["users"] not in self._workspace.users:
            raise SlackError("user_not_found")
        return {"channel": {"id": self._workspace.direct(arguments["users"]).room.id}}

    async def _create(self, arguments: Json) -> Json:
        name = self._free_name(arguments["name"])
        kind = "group" if _is_true(arguments.get("is_private")) else "channel"
        room = self._workspace.channel(random_id("C"), name=name, kind=kind).room
        self._stage.rooms.append(room)
        await self._sockets.echo(self._workspace.joining(room.id))
        return {"channel": {"id": room.id, "name": name}}

    async def _invite(self, arguments: Json) -> Json:
        room, people = (
            self._workspace.writable(arguments["channel"]).room,
            set(arguments["users"].split(",")),
        )
        if self._workspace.bot.id in people:
            raise SlackError("cant_invite_self")
        if not people <= self._workspace.users.keys():
            raise SlackError("user_not_found")
        if any(self._workspace.users[person].team != self._workspace.team for person in people):
            raise SlackError("cant_invite")
        if people & room.people:
            raise SlackError("already_in_channel")
        room.people |= people
        return {"channel": {"id": room.id, "name": room.name}}

    async def _rename(self, arguments: Json) -> Json:
        room = self._workspace.writable(arguments["channel"]).room
        room.name = self._free_name(arguments["name"])
        return {"channel": {"id": room.id, "name": room.name}}

    async def _archive(self, arguments: Json) -> Json:
        room = self._workspace.visible(arguments["channel"]).room
        if room.is_archived:
            raise SlackError("already_archived")
        room.is_archived = True
        return {}

    async def _list(self, arguments: Json) -> Json:
        types = {"channel": "public_channel", "group": "private_channel", "im": "im"}
        wanted = arguments.get("types", "public_channel").split(",")
        rooms = [
            c.room
            for c in self._workspace.channels.values()
            if c.has_bot and types[c.kind] in wanted
        ]
        rooms = [
            r for r in rooms if not (r.is_archived and _is_true(arguments.get("exclude_archived")))
        ]
        listing = [{"id": r.id, "name": r.name, "is_archived": r.is_archived} for r in rooms]
        return _page("channels", listing, arguments)

    async def _members(self, arguments: Json) -> Json:
        people = self._workspace.visible(arguments["channel"]).room.people
        return _page("members", [self._workspace.bot.id, *sorted(people)], arguments)

    def _free_name(self, name: str) -> str:
        if len(name) > 80:
            raise SlackError("invalid_name_maxlength")
        if not re.fullmatch(r"[\w-]*", name) or name != name.lower():
            raise SlackError("invalid_name_specials")
        if not name.strip("-_"):
            raise SlackError("invalid_name_punctuation" if name else "invalid_name_required")
        if any(channel.room.name == name for channel in self._workspace.channels.values()):
            raise SlackError("name_taken")
        return name


def _transcript(messages: list[Json], arguments: Json) -> Json:
    hidden = () if _is_true(arguments.get("include_all_metadata")) else ("metadata",)
    recent = [
        {field: value for field, value in message.items() if field not in hidden}
        for message in messages
        if float(message["ts"]) > float(arguments.get("oldest", 0))
    ]
    return _page("messages", recent, arguments)


def _page(field: str, items: Sequence[object], arguments: Json) -> Json:
    start = int(arguments.get("cursor") or 0)
    end = start + min(int(arguments.get("limit", MAX_PAGE)), MAX_PAGE)
    cursor = str(end) if end < len(items) else ""
    return {field: items[start:end], "response_metadata": {"next_cursor": cursor}}


def _is_true(value: object) -> bool:
    return value in (True, "1", "true")
