"""What every stand-in for a chat platform offers a test, so that a scenario is written once."""

import asyncio
import ssl
from abc import ABC, abstractmethod
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self, TypeVar

from aiohttp import web

from bot.testing.rates import Meter

T = TypeVar("T")

PATIENCE = 30.0
"""Seconds after which a wait is a failure. It measures nothing."""

Call = Literal[
    "identify", "post", "edit", "upload", "download", "create_group", "invite", "history", "react"
]
Fault = Literal["rate_limit", "server_error", "too_large", "lose_answer", "refuse", "hang"]
"""`lose_answer` does the work and drops the connection; `hang` does it and never answers."""


@dataclass(kw_only=True)
class Shown:
    """A message of the bot's as a person sees it now."""

    id: str
    chat: str
    thread: str | None = None
    text: str = ""
    """Every visible word from top to bottom, unescaped, with a mention written as `@id`."""
    buttons: list[str] = field(default_factory=list)
    mentions: set[str] = field(default_factory=set)
    """The ids that the platform's markup mentions now; `all` stands for everyone."""
    files: dict[str, bytes] = field(default_factory=dict)
    history: list[str] = field(default_factory=list)
    """`text` after the post and after each edit."""
    is_deleted: bool = False
    only_for: str | None = None
    """The one person who sees it, if it is ephemeral."""

    def delete(self) -> None:
        """It keeps its place in `Stage.shown` and its history, and shows nothing any more."""
        self.is_deleted, self.text = True, ""
        self.buttons, self.mentions, self.files = [], set(), {}


@dataclass(kw_only=True)
class Room:
    """A group that the bot made."""

    id: str
    name: str
    people: set[str] = field(default_factory=set)
    is_archived: bool = False


class Stage(ABC):
    """People's side of a platform. Subclasses call `changed` after every change."""

    platform: ClassVar[str]
    command_prefix: ClassVar[str] = "/"
    finds_posts: ClassVar[bool] = True
    """False where a bot can neither read nor mark its posts, so that an uncertain one repeats."""
    finds_posts_after_a_kill: ClassVar[bool] = True
    """False where only the run that sent a post can look for it."""

    def __init__(self) -> None:
        self.shown: list[Shown] = []
        self.rooms: list[Room] = []
        self.reactions: dict[str, list[str]] = {}
        """The bot's reactions by message, as the platform names each emoji."""
        self._changed = asyncio.Event()

    @abstractmethod
    async def __aenter__(self) -> Self: ...

    @abstractmethod
    async def __aexit__(self, *error: object) -> None: ...

    @abstractmethod
    def person(self, name: str) -> str:
        """The id of the person with this name. `<name>@example.com` is their address."""

    @abstractmethod
    def direct_chat(self, person: str) -> str:
        """The id of the chat between a person and the bot."""

    @abstractmethod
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
        """Write a message and return its id once the bot has acknowledged it.

        `mention` puts a mention of the bot first. In `text`, `@` and a person's id becomes a
        mention of them, and `@all` of everyone. Raises `NotAcknowledged`.
        """

    @abstractmethod
    async def redeliver(self, message: str) -> None:
        """Deliver a message again as the platform's retry would, acknowledged or not."""

    @abstractmethod
    async def click(self, sender: str, message: Shown, label: str) -> None:
        """Press the message's latest button with this label, even if an edit has removed it."""

    def changed(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()

    async def until(self, condition: Callable[[], T | None]) -> T:
        """Wait for a condition on this stage to be true, and return its value."""
        try:
            async with asyncio.timeout(PATIENCE):
                while not (value := condition()):
                    await self._changed.wait()
        except TimeoutError:
            seen = "\n".join(f"  {m.chat}/{m.thread}: {m.text!r} {m.buttons}" for m in self.shown)
            raise AssertionError(f"It never happened. The bot's messages:\n{seen}") from None
        return value


class NotAcknowledged(Exception):
    def __init__(self, message: str) -> None:
        super().__init__(f"the bot did not acknowledge {message}")
        self.message = message


class Simulator(Stage):
    """A platform's servers on loopback. It refuses what the platform refuses.

    With `tls`, it gives out URLs under `hostname`, which only a test's proxy can reach.
    """

    def __init__(
        self, *, enforce_rates: bool = False, tls: ssl.SSLContext | None = None, hostname: str = ""
    ) -> None:
        super().__init__()
        self.enforce_rates = enforce_rates
        self.meter = Meter()
        self.refusals: list[str] = []
        """Each call that broke one of the platform's rules. Injected faults are not listed."""
        self.sockets: list[web.WebSocketResponse] = []
        self.ack_patience = PATIENCE
        """Seconds that `send` waits before it takes silence for a missing acknowledgement."""
        self.zones: dict[str, str] = {}
        """The time zone in each person's profile, if they have one."""
        self.silent: set[web.WebSocketResponse] = set()
        """The sockets that are half open."""
        self.loses_next_event = False
        """Set it to have the next event never arrive, so that it is not acknowledged."""
        self.faults_met: Counter[Fault] = Counter()
        self.lasting_faults: dict[str, Fault] = {}
        """On Slack and Lark, a call whose request holds one of these texts always fails."""
        self.port = 0
        self._tls = tls
        self._hostname = hostname or "127.0.0.1"
        self._faults: dict[Call, deque[Fault]] = defaultdict(deque)

    @abstractmethod
    def routes(self) -> Sequence[web.RouteDef]: ...

    @abstractmethod
    def settings(self) -> Mapping[str, Any]:
        """A bot's section of bot.yaml that connects here: platform, made-up credentials, URL."""

    @abstractmethod
    def group(self, name: str, people: Sequence[str] = ()) -> str:
        """The id of the group with this name, which from now on holds the bot and these people."""

    def set_public(self, chat: str, is_public: bool) -> None:
        """Open a group to everyone in the organisation, or only to those who are in it."""
        raise NotImplementedError(f"{self.platform} has no public groups")

    @abstractmethod
    def outsider(self, name: str) -> str:
        """The id of a person from another organisation."""

    @abstractmethod
    def other_bot(self, name: str) -> str:
        """The id of another app's bot, to `send` with."""

    @abstractmethod
    async def add_bot(self, inviter: str, chat: str) -> None:
        """Tell the bot that it was added to a group."""

    @property
    def url(self) -> str:
        return f"{'https' if self._tls else 'http'}://{self._hostname}:{self.port}"

    async def send_unheard(
        self, sender: str, chat: str, text: str, *, thread: str | None = None, mention: bool = False
    ) -> str:
        """Write a message of which no event reaches the bot, and return its id."""
        self.loses_next_event = True
        try:
            return await self.send(sender, chat, text, thread=thread, mention=mention)
        except NotAcknowledged as lost:
            return lost.message

    def fail(self, call: Call, *faults: Fault) -> None:
        """Make the next calls of this kind fail, one for each fault."""
        self._faults[call].extend(faults)

    def next_fault(self, call: Call) -> Fault | None:
        if not self._faults[call]:
            return None
        self.faults_met[fault := self._faults[call].popleft()] += 1
        return fault

    def lasting_fault(self, request: object) -> Fault | None:
        faults = self.lasting_faults.items()
        return next((fault for text, fault in faults if text in repr(request)), None)

    def mend(self) -> None:
        """Take back the faults that no call has met."""
        self._faults.clear()

    def go_silent(self) -> None:
        """Leave the sockets open, but send nothing more on them, not even pongs."""
        self.silent.update(self.sockets)

    def lose_connections(self) -> None:
        """Leave every connection half open, idle ones too, as a change of network does."""
        self.go_silent()
        assert self._runner.server
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.pause_reading()

    def open_sockets(self) -> list[web.WebSocketResponse]:
        return [
            response
            for response in self.sockets
            if not response.closed and response not in self.silent
        ]

    async def socket_for_event(self) -> web.WebSocketResponse | None:
        """The newest one, once there is one. None means that the event does not arrive."""
        is_lost, self.loses_next_event = self.loses_next_event, False
        try:
            return None if is_lost else (await self.until(self.open_sockets))[-1]
        except AssertionError:
            return None

    async def drop_sockets(self) -> None:
        for socket in list(self.sockets):
            await socket.close()

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=64 * 2**20)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, ssl_context=self._tls).start()
        self.port = self._runner.addresses[0][1]
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.drop_sockets()
        await self._runner.cleanup()
