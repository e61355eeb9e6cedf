"""All that the checker may know: what people did and saw, the agent's ledger, and the faults.

Every time is in seconds of the machine's monotonic clock.
"""

import math
import re
import time
from functools import cache
from typing import Literal

from msgspec import Struct, field

from bot.testing.chat import ENDINGS

AGENT = "puppet"
"""The agent's name, which only a turn's card shows."""

Kind = Literal["request", "birth", "schedule", "stop", "setting", "chatter"]
Part = Literal[
    "ordinary",
    "post413",
    "post500",
    "file413",
    "file500",
    "failing chat",
    "hanging download",
    "half an emoji",
    "flood",
    "bystander",
    "agents",
    "workspaces",
]
"""What a request is there for. The last two use the spare entry of that section of bot.yaml."""
BAD_ITEMS: tuple[Part, ...] = ("post413", "post500", "file413", "file500")
"""The answer, or its file, always gets this HTTP status."""
FLOOD = 120
"""Messages, of which a session lets 100 wait."""
Section = Literal["bots", "agents", "workspaces"]
Event = Literal["disk", "database", "pause", "reload", "backup", "restore", "upgrade"]
Role = Literal["gateway", "standby", "relay", "host", "agent"]
Place = tuple[str, str | None]
"""A chat, and perhaps a thread in it."""


class Span(Struct, kw_only=True):
    began: float = field(default_factory=time.monotonic)
    ended: float | None = None

    def end(self) -> None:
        self.ended = time.monotonic()

    def overlaps(self, since: float, until: float | None) -> bool:
        return self.began <= (until or math.inf) and since <= (self.ended or math.inf)


class Message(Span, kw_only=True):
    """From when it was written until it was acknowledged."""

    kind: Kind
    text: str
    session: str
    place: Place
    """Where its outcome belongs."""
    job: str = ""
    part: Part = "ordinary"


class Press(Span, kw_only=True):
    label: str
    post: str
    job: str = ""
    """The one that a request for permission named."""


class Blow(Span, kw_only=True):
    """A fault. That of a killed host lasts until its successor runs.

    That of a section lasts while its spare entry is removed, that of a backup until it is restored,
    and that of the upgrade for as long as a gateway runs the old release.
    """

    victim: Role | Section | Event
    pid: int = 0
    bot: str = ""
    """The one that was removed. The names of its sessions begin with this."""


class Deed(Struct, kw_only=True):
    """A line of the agent's ledger."""

    at: float
    what: Literal["begin", "resume", "act", "finish", "continue", "crowded"]
    job: str
    script: str = ""
    pid: int
    host: int


class Post(Struct, kw_only=True):
    """One of the bot's messages."""

    id: str
    place: Place
    texts: list[str]
    """After the post and after each edit."""
    buttons: list[str] = []
    changed_at: float
    """When it was seen to end, or else to change last."""
    is_folded: bool = False
    """It is one entry of a digest."""
    job: str = ""
    """The request that such an entry names."""

    @property
    def text(self) -> str:
        return self.texts[-1]

    @property
    def is_card(self) -> bool:
        return self.text.rpartition("\n")[2].startswith(AGENT)

    @property
    def ending(self) -> str | None:
        return ending_of(self.text)

    @property
    def is_cut_short(self) -> bool:
        return self.ending in ("Stopped", "Interrupted", "Failed", "Withdrawn")

    @property
    def is_notice(self) -> bool:
        return self.is_delayed or self.is_set_aside or self.is_refusal

    @property
    def is_delayed(self) -> bool:
        return "The bot keeps trying." in self.text

    @property
    def replaces_card(self) -> bool:
        return "This message could not be delivered" in self.text

    @property
    def is_set_aside(self) -> bool:
        return "could not be delivered" in self.text

    @property
    def is_refusal(self) -> bool:
        return "messages are already waiting" in self.text

    @property
    def is_digest(self) -> bool:
        return "many of your messages came at once" in self.text

    @property
    def answers(self) -> list[str]:
        return re.findall(r"answered (job\d+)", self.text)


@cache
def ending_of(text: str) -> str | None:
    return next((ending for ending in ENDINGS if ending in text.partition("\n")[0]), None)


class Rate(Struct, kw_only=True):
    """One of a platform's limits, and when each call came that counts against it."""

    pool: str
    calls: int
    seconds: float
    times: list[float]


class History(Struct, kw_only=True):
    messages: list[Message] = []
    presses: list[Press] = []
    posts: list[Post] = []
    """In the order in which each platform got them."""
    rooms: dict[str, str] = {}
    """The name of each group that the bot made."""
    deeds: list[Deed] = []
    blows: list[Blow] = []
    calms: list[Span] = []
    """Each begins when the faults stop."""
    rates: list[Rate] = []
    refusals: list[str] = []
    """Calls that broke a platform's other rules."""
    exits: list[str] = []
    """The last words of each gateway that ended by itself."""
    orphans: list[str] = []
    """What was still running after the orderly stop."""
