"""One bot at run time: its connector, kept connected, feeding the inbox."""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec import Raw
from sqlmodel import Session as Db

from bot.base import retries
from bot.base.batcher import Batcher
from bot.base.codec import encode
from bot.config.bots import BotConfig, load_platform
from bot.core.backlog_gap import Gap, chat_of
from bot.core.delivery.rates import Rates
from bot.core.person_names import PersonNames
from connectors.backlog import Backlog
from connectors.base import Context
from connectors.errors import Refused, TryAgain
from connectors.http import Server
from connectors.model import Click, Deleted, Edited, Event, HomeOpened, Joined, Message
from connectors.network import Network
from connectors.quota import Metered
from storage import backlog, inbox, marks
from storage.documents import Documents, owner_for
from storage.writer import Database

log = logging.getLogger(__name__)

RECONNECT_PAUSE = 0.2
NOTE_HEARD_EVERY = 60.0
FLOOD, FLOOD_LASTS = 8, 0.15
"""A commit with this many events means that more are coming, for this many seconds."""

_TAGS = {
    Message: "Message",
    Click: "Click",
    Edited: "Edited",
    Deleted: "Deleted",
    Joined: "Joined",
    HomeOpened: "HomeOpened",
}
"""What the inbox stores as an event's kind."""

Follow = Callable[[Gap], Awaitable[None]]
Confirm = Callable[["Connection"], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class Pairing:
    code: str
    since: float


class _Store(Documents):
    """Makes text valid, since a connector may store what its platform sent."""

    async def put(self, collection: str, key: str, value: Any) -> None:
        await super().put(collection, key, Raw(encode(value)))


class Connection:
    def __init__(
        self,
        name: str,
        config: BotConfig,
        *,
        database: Database,
        network: Network,
        server: Server | None,
        on_event: Callable[[], None],
        announce: Callable[[str], None],
    ) -> None:
        self.name = name
        self.config = config
        self.is_connected = False
        self.is_refused = False
        self.has_tried = asyncio.Event()
        """Its first attempt to connect has worked or failed."""
        self.problem = ""
        self.link = ""
        self.pairing: Pairing | None = None
        """Set while the bot has no owner."""
        self.observers: set[Callable[[Event], None]] = set()
        """Each is shown every event, once that is stored."""
        self.store = _Store(database, owner_for(name))
        context = Context(
            bot=name,
            network=network,
            store=self.store,
            server=server,
            keeps_rates=config.rate_limits,
        )
        self.scopes = context.scopes
        self.connector = load_platform(config.platform).connect(config.settings, context)
        self.rates = Rates(self.connector.limits.rates if config.rate_limits else ())
        self.names = PersonNames(name, self.connector, database)
        self.has_backlog = isinstance(self.connector, Backlog)
        self._database = database
        self._network = network
        self._on_event = on_event
        self._arrivals = Batcher[Event](self._commit)
        self._announce = announce
        self._gap = Gap(is_closed=True)
        self._heard_at: dict[str, float] = {}
        self._least_delay = math.inf
        self._flooded_until = 0.0
        self._has_connected = asyncio.Event()
        self._must_reconnect = asyncio.Event()

    def keep_counting(self, earlier: Iterable["Connection"]) -> None:
        """Take over this app's recent calls from before a reload, since its platform has them."""
        for bot in earlier:
            is_same_app = bot.config.settings == self.config.settings
            if is_same_app and bot.config.rate_limits == self.config.rate_limits:
                self.rates = bot.rates

    @property
    def quota_problem(self) -> str | None:
        return self.connector.quota_problem if isinstance(self.connector, Metered) else ""

    @property
    def is_flooded(self) -> bool:
        return time.monotonic() < self._flooded_until

    async def accept(self, event: Event) -> None:
        await self._arrivals.add(event)
        for observe in self.observers:
            observe(event)

    async def _commit(self, events: Sequence[Event]) -> None:
        now = time.time()
        rows = [as_row(self.name, event, now) for event in events]
        said = [message for message in events if isinstance(message, Message) and self.has_backlog]
        new = {
            message.chat: message.is_direct
            for message in said
            if now - self._heard_at.get(message.chat, 0) > NOTE_HEARD_EVERY
        }
        delay = min(
            (max(now - message.sent_at, 0) for message in said if message.sent_at), default=math.inf
        )

        def store(db: Db) -> None:
            waiting = backlog.waiting_chats(db, self.name)
            for event, row in zip(events, rows, strict=True):
                row["outcome"] = backlog.HELD if self._gap.holds(event, waiting) else None
            inbox.add(db, rows)
            backlog.note_heard(db, self.name, new, now)
            if delay < self._least_delay - 1:
                marks.lower(db, marks.AHEAD + self.name, delay)

        def stored() -> None:
            self._heard_at |= dict.fromkeys(new, now)
            self._least_delay = min(self._least_delay, delay)
            if len(events) >= FLOOD:
                self._flooded_until = time.monotonic() + FLOOD_LASTS
            if any(row["outcome"] for row in rows):
                self._gap.has_news.set()
            self._on_event()

        await self._database.run(store, on_commit=stored)

    def connected(self, *, name: str = "", link: str = "") -> None:
        self.is_connected, self.problem, self.link = True, "", link
        self._has_connected.set()
        self.has_tried.set()
        if link:
            self._announce(f"{self.name}: open {link}")
        else:
            self._announce(f"{self.name}: connected" + (f" as {name}" if name else ""))
        if self.pairing:
            self._announce(
                f"{self.name}: it has no owner yet. To become it, send it this direct message: "
                f"!pair {self.pairing.code}"
            )

    def reconnect(self) -> None:
        """Reconnect at once, even during a backoff, and trust no pooled connection either."""
        self._network.retire_connections()
        self._must_reconnect.set()

    async def run(self, confirm: Confirm, follow: Follow | None) -> None:
        """Keep the bot connected. Returns only when the platform refuses it for good.

        `confirm` comes before each connection, and `follow` runs beside it.
        """
        while not self.is_refused:
            self._must_reconnect.clear()
            async with asyncio.TaskGroup() as tasks:
                either: list[asyncio.Task[Any]] = [
                    tasks.create_task(self._stay_connected(confirm, follow)),
                    tasks.create_task(self._must_reconnect.wait()),
                ]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                for task in either:
                    task.cancel()

    async def _stay_connected(self, confirm: Confirm, follow: Follow | None) -> None:
        try:
            while True:
                retrying = retries.for_ever(TryAgain, f"Connecting the bot {self.name}")
                await retrying(self._listen_followed, confirm, follow)
                await asyncio.sleep(RECONNECT_PAUSE)
        except Refused as error:
            self.is_refused, self.problem = True, str(error)
            log.error("The bot %s is not running: %s", self.name, error)

    async def _listen_followed(self, confirm: Confirm, follow: Follow | None) -> None:
        async def once_connected() -> None:
            await self._has_connected.wait()
            if follow:
                await retries.for_ever(Exception, f"Following the bot {self.name}")(follow, gap)

        gap = self._gap = Gap(is_closed=not follow)
        self._has_connected.clear()
        following = asyncio.create_task(once_connected())
        try:
            await self._listen(confirm)
        finally:
            following.cancel()
            await asyncio.wait([following])

    async def _listen(self, confirm: Confirm) -> None:
        """Listen on one connection. If it was made and then lost, return so that the backoff
        starts anew, unless the error asks for a pause."""
        try:
            await confirm(self)
            await self.connector.listen(self)
        except Refused:
            raise
        except Exception as error:
            self.problem = str(error)
            if not isinstance(error, TryAgain):
                log.exception("The connector of %s broke", self.name)
                raise TryAgain(repr(error)) from error
            if error.after or not self.is_connected:
                raise
            log.warning("The bot %s lost its connection: %s", self.name, error)
        finally:
            self.is_connected = False
            self.has_tried.set()


def as_row(bot: str, event: Event, now: float) -> dict[str, object]:
    return {
        "bot": bot,
        "key": event.key,
        "chat": chat_of(event),
        "sender": _sender_of(event),
        "kind": next(tag for shape, tag in _TAGS.items() if isinstance(event, shape)),
        "body": encode(event),
        "received_at": now,
        "outcome": None,
    }


def _sender_of(event: Event) -> str:
    said = event.message if isinstance(event, Edited) else event
    return said.sender.id if isinstance(said, Message | Click) else ""
