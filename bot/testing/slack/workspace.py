"""What a Slack workspace remembers."""

import hashlib
import re
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from bot.testing.platform import Room, Shown

Json = dict[str, Any]


class SlackError(Exception):
    """An answer of `ok: false`."""

    def __init__(self, code: str, detail: str = "") -> None:
        super().__init__(f"{code} {detail}".strip())
        self.code = code
        self.detail = detail


@dataclass(kw_only=True)
class User:
    id: str
    name: str
    team: str
    bot_id: str | None = None
    enterprise: str | None = None
    is_restricted: bool = False
    """A guest of the workspace, who sees only the channels that they are in."""


@dataclass(kw_only=True)
class Channel:
    room: Room
    """Its name and its people, who do not include the bot."""
    kind: str
    """`channel`, `group` (a private one) or `im`."""
    messages: dict[str, Json] = field(default_factory=dict)
    status_lines: dict[str, str] = field(default_factory=dict)
    """By thread. A line's lapse after two minutes is not simulated."""
    locked_threads: set[str] = field(default_factory=set)
    takes_threads: bool = True
    has_bot: bool = True

    def event(self, message: Json) -> Json:
        """A message of this channel, or a change to one, as the Events API tells of it."""
        where = {"channel": self.room.id, "channel_type": self.kind, "event_ts": message["ts"]}
        is_change = message.get("subtype") in ("message_changed", "message_deleted")
        return message | where | ({"hidden": True} if is_change else {})


@dataclass(kw_only=True)
class File:
    id: str
    name: str
    size: int
    content: bytes | None = None
    channel: str | None = None
    is_canvas: bool = False


@dataclass(kw_only=True)
class Post:
    """A message of the bot's."""

    shown: Shown
    buttons: dict[str, Json] = field(default_factory=dict)
    """The latest button that it has had under each label."""


class Workspace:
    def __init__(self) -> None:
        self.team = random_id("T")
        self.app = random_id("A")
        self.enterprise: str | None = None
        """Set it to make the workspace one of an Enterprise Grid."""
        self.takes_plans = True
        """Whether the app may post plan blocks."""
        self.bot = User(id=random_id("U"), name="crewline", team=self.team, bot_id=random_id("B"))
        self.bot_token = f"xoxb-made-up-{secrets.token_hex(8)}"
        self.app_token = f"xapp-1-{self.app}-made-up-{secrets.token_hex(8)}"
        self.users: dict[str, User] = {}
        self.user_groups: dict[str, list[str]] = {}
        self.channels: dict[str, Channel] = {}
        self.files: dict[str, File] = {}
        self.posts: dict[str, Post] = {}
        self.withheld: dict[str, str | None] = {}
        self.errors: dict[str, list[str]] = {}
        """By method, the error codes that its next calls are answered with."""
        self._microseconds = 0

    def timestamp(self) -> str:
        """The time as a message id, later than every one before it."""
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        seconds, fraction = divmod(self._microseconds, 10**6)
        return f"{seconds}.{fraction:06}"

    def user(self, name: str, *, team: str | None = None, is_bot: bool = False) -> User:
        user = User(
            id=named_id("U", name, team, is_bot),
            name=name,
            team=team or self.team,
            bot_id=named_id("B", name) if is_bot else None,
        )
        return self.users.setdefault(user.id, user)

    def channel(self, channel_id: str, *, name: str, kind: str) -> Channel:
        channel = Channel(room=Room(id=channel_id, name=name), kind=kind)
        return self.channels.setdefault(channel_id, channel)

    def joined(self, channel_id: str) -> Channel:
        """A channel that the bot is in."""
        channel = self.channels.get(channel_id)
        if not (channel and channel.has_bot):
            is_public = channel and channel.kind == "channel"
            raise SlackError("not_in_channel" if is_public else "channel_not_found")
        return channel

    def visible(self, channel_id: str) -> Channel:
        channel = self.channels.get(channel_id)
        return channel if channel and channel.kind == "channel" else self.joined(channel_id)

    def writable(self, channel_id: str) -> Channel:
        if (channel := self.joined(channel_id)).room.is_archived:
            raise SlackError("is_archived")
        return channel

    def direct(self, user: str) -> Channel:
        channel = self.channel(f"D{user[1:]}", name="directmessage", kind="im")
        channel.room.people.add(user)
        return channel

    def file(self, name: str, size: int, content: bytes | None = None) -> File:
        file = File(id=random_id("F"), name=name, size=size, content=content)
        self.files[file.id] = file
        return file

    def joining(self, channel: str) -> Json:
        """The event of the bot's joining a channel."""
        kind = "G" if self.channels[channel].kind == "group" else "C"
        where = {"channel": channel, "channel_type": kind, "team": self.team}
        joined = {"type": "member_joined_channel", "user": self.bot.id}
        return joined | where | {"event_ts": self.timestamp()}

    def is_shared(self, channel: Channel, speakers: Iterable[str] = ()) -> bool:
        """Whether another organisation is in the channel."""
        people = (self.users.get(person) for person in (*channel.room.people, *speakers))
        return any(user and not self.is_colleague(user) for user in people)

    def is_colleague(self, user: User) -> bool:
        is_of_our_grid = self.enterprise is not None and user.enterprise == self.enterprise
        return user.team == self.team or is_of_our_grid


def random_id(prefix: str) -> str:
    return prefix + secrets.token_hex(5).upper()


def named_id(prefix: str, name: str, *kind: object) -> str:
    """The same in every run, and recognisable in a failing test."""
    digest = hashlib.sha256(repr((name, *kind)).encode()).hexdigest()
    return (prefix + re.sub("[^A-Za-z0-9]", "", name)[:8] + digest[:6]).upper()
