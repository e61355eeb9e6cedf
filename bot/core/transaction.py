"""The gateway's shared parts, and the transaction in which every decision is made."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ParamSpec, Protocol, TypeVar, cast
from weakref import WeakValueDictionary

from sqlmodel import Session as Db

from bot.base import retries
from bot.base.clock import Clock
from bot.base.translations import Language, Translator
from bot.config.model import WEB, Config
from bot.core.connection import Connection
from bot.core.delivery.sender import OutboxSender
from bot.core.extensions import Extensions
from bot.core.fleet import Fleet
from bot.core.troubles import Troubles
from bot.core.wakeups import Wakeups
from bot.link.messages import Result
from connectors.http import Server
from connectors.model import Address
from storage import chats
from storage.errors import StorageError
from storage.tables import AuditEntry, ChatSettings
from storage.writer import Database, is_outage

log = logging.getLogger(__name__)

T = TypeVar("T")
P = ParamSpec("P")

UNPOSTED = "~"
"""Starts the name of a thread that has no first message. What is said there goes to the chat."""


@dataclass(frozen=True, slots=True)
class Place:
    """A chat or a thread, as one bot sees it."""

    bot: str
    chat: str
    thread: str | None = None
    to_person: bool = False
    """`chat` is a person's id, and stands for their direct messages."""

    @property
    def address(self) -> Address:
        thread = None if self.thread and self.thread.startswith(UNPOSTED) else self.thread
        return Address(chat=self.chat, thread=thread, to_person=self.to_person)


class Refusal(Exception):
    """What was asked is not done. The asker is told why, from the catalogue's `refusal` entries."""

    def __init__(self, reason: str, /, **values: Any) -> None:
        super().__init__(reason)
        self.reason = reason
        self.values = values


class Decided(Refusal):
    """A press came after its matter was settled. The reply mentions `who` settled it."""

    def __init__(self, reason: str, /, *, who: str, **values: Any) -> None:
        super().__init__(reason, who=who, **values)


class Live(Protocol):
    def masked(self) -> Result:
        """The latest progress of a running turn."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Gateway:
    config: Config
    database: Database
    hosts: Fleet
    bots: dict[str, Connection]
    senders: dict[str, OutboxSender]
    has_events: asyncio.Event
    must_reload: asyncio.Event
    has_jobs: asyncio.Event = field(default_factory=asyncio.Event)
    plugins: Extensions = field(default_factory=Extensions)
    troubles: Troubles = field(default_factory=Troubles)
    clock: Clock = field(default_factory=Clock)
    wakeups: Wakeups = field(default_factory=Wakeups)
    has_schedules: asyncio.Event = field(default_factory=asyncio.Event)
    served_at: dict[tuple[str, str], float] = field(default_factory=dict)
    """When each chat last had a turn start, so that chats take turns for a free slot."""
    live: WeakValueDictionary[str, Live] = field(default_factory=WeakValueDictionary)
    """By turn, for as long as its host's `Reports` follows it."""
    tallies: defaultdict[tuple[str, ...], float] = field(default_factory=lambda: defaultdict(float))
    """What /metrics has counted."""

    @property
    def server(self) -> Server | None:
        """The web chat's, unless that is turned off."""
        return cast(Server, self.bots[WEB].connector) if WEB in self.bots else None

    async def transact(self, decide: Callable[["Transaction"], T]) -> T:
        """Run `decide` on the writer's thread, again and again while the database is failing."""
        return await retries.for_ever(StorageError, "Writing to the database")(self._once, decide)

    async def _once(self, decide: Callable[["Transaction"], T]) -> T:
        effects: list[Callable[[], object]] = []

        def apply_effects() -> None:
            for effect in effects:
                effect()

        return await self.database.run(
            lambda db: decide(Transaction(self, db, time.time(), effects)), on_commit=apply_effects
        )


@dataclass(frozen=True, slots=True)
class Transaction:
    """One transaction. Whatever reaches outside it waits for the commit, through `then`."""

    gateway: Gateway
    db: Db
    now: float
    _effects: list[Callable[[], object]]

    @property
    def config(self) -> Config:
        return self.gateway.config

    @property
    def today(self) -> str:
        return self.config.local(self.now).date().isoformat()

    def then(self, effect: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        self._effects.append(partial(effect, *args, **kwargs))

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block raises, its writes and its effects are undone, and the rest stands."""
        before = len(self._effects)
        try:
            with self.db.begin_nested():
                yield
        except Exception:
            del self._effects[before:]
            raise

    @contextmanager
    def contained(self, doing: str, *passing: type[Exception]) -> Iterator[None]:
        """A bug in the block is logged and undone, so that one bad row cannot stop the gateway."""
        try:
            with self.all_or_nothing():
                yield
        except Exception as error:
            if is_outage(error) or isinstance(error, passing):
                raise
            log.exception("%s broke", doing)

    def i18n(self, place: Place) -> Translator:
        bot = self.config.all_bots.get(place.bot)
        language = self.settings(place).language or (bot.language if bot else "en")
        return Translator(cast(Language, language))

    def settings(self, place: Place) -> ChatSettings:
        """Those of the place's whole chat, to read. `chats.editable` gives them to change."""
        return chats.settings(self.db, place.bot, place.chat)

    def audit(self, place: Place, actor: str, action: str, detail: str = "") -> None:
        bot, chat = place.bot, place.chat
        entry = AuditEntry(
            at=self.now, bot=bot, chat=chat, actor=actor, action=action, detail=detail
        )
        self.db.add(entry)
