"""What the simulated organisation holds: people, chats, messages and one app."""

import secrets
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.testing.lark import scopes
from bot.testing.platform import Shown, Simulator
from bot.testing.rates import Limit

Json = dict[str, Any]


class Refusal(Exception):
    """An error answer. It is listed unless the caller could not have known better."""

    def __init__(self, code: int, reason: str, *, status: int = 400, listed: bool = True) -> None:
        super().__init__(reason)
        self.code = code
        self.status = status
        self.listed = listed


@dataclass(kw_only=True)
class User:
    name: str
    tenant: str
    is_bot: bool = False
    app_id: str = ""
    """A listing names a bot by this, if it has one."""
    is_in_range: bool = True
    """Whether the app may look the person up in the address book."""


@dataclass(kw_only=True)
class Chat:
    members: set[str]
    is_direct: bool = False
    has_topics: bool = False
    is_public: bool = False


@dataclass(kw_only=True)
class Posted:
    chat: str
    root: str | None = None
    is_recalled: bool = False
    resources: dict[tuple[str, str], bytes] = field(default_factory=dict)
    """What can be downloaded from a person's message, by type and key."""
    event: Json = field(default_factory=dict)
    """How a person's message was delivered."""
    forwarded: Sequence[str] = ()
    """The messages that a merged forward holds."""
    shown: Shown | None = None
    """How the bot's message looks."""
    actions: dict[str, Any] = field(default_factory=dict)
    """The value of every button that the message has had, by label."""
    is_patchable: bool = False
    refuses_replies_with: int = 0
    """Set it to a code, such as 230111 for a message that is about to destroy itself."""
    kind: str = "interactive"
    content: Json = field(default_factory=dict)
    """What the bot's message holds now."""
    created_at: float = field(default_factory=lambda: time.time())  # A test may move it.


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"


def thread_id(root: str) -> str:
    return f"omt_{root.removeprefix('om_')}"


class Tenant:
    def __init__(self, stage: Simulator) -> None:
        self.stage = stage
        self.key = new_id("tenant")
        self.app_id = new_id("cli")
        self.app_secret = new_id("made_up")
        self.bot = new_id("ou")
        self.users = {self.bot: User(name="Crewline", tenant=self.key, is_bot=True)}
        self.chats: dict[str, Chat] = {}
        self.messages: dict[str, Posted] = {}
        self.skew = 0.0
        self.scopes = set(scopes.USUAL)
        """What the app has been granted. A call that needs another scope is refused."""
        self.unapproved_scopes: set[str] = set()
        self.is_quota_spent = False
        """Set it to refuse every call that needs a token, as at the end of a free plan's month."""
        self.omits_roots = False
        """Set it to have a message in a thread name only the thread, as some have been seen to."""
        self.scripted: dict[str, deque[Refusal]] = defaultdict(deque)
        self.audits_addresses = False
        """Set it to refuse whatever shows an e-mail address, as a data-loss rule does."""
        self.may_react = True
        """Clear it to take away the app's scope for reactions."""

    def now(self) -> float:
        return time.monotonic() + self.skew

    def next_scripted(self, endpoint: str) -> Refusal | None:
        return self.scripted[endpoint].popleft() if self.scripted[endpoint] else None

    def direct_chat(self, person: str) -> str:
        chat = f"oc_dm_{person.removeprefix('ou_')}"
        self.chats.setdefault(chat, Chat(members={person}, is_direct=True))
        return chat

    def chat(self, chat: str) -> Chat:
        if chat not in self.chats:
            raise Refusal(230002, "The bot is not in that chat")
        return self.chats[chat]

    def message(self, message: str) -> Posted:
        if message not in self.messages:
            raise Refusal(230001, "invalid message_id")
        if self.messages[message].is_recalled:
            raise Refusal(230011, "The message was withdrawn", listed=False)
        return self.messages[message]

    def count_call(self, target: str, *, per_second: int, per_minute: int = 0) -> None:
        if not self.stage.enforce_rates:
            return
        for calls, seconds in ((per_second, 1), (per_minute, 60)):
            if calls and self.stage.meter.admit(Limit(target, calls, seconds), self.now()):
                raise Refusal(230020, f"ratelimited: over {calls} calls in {seconds} s to {target}")
