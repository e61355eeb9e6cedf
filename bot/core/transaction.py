"""The transaction in which every decision is made."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import ParamSpec, cast

from sqlmodel import Session as Db

from bot.base.translations import Language, Translator
from bot.config.model import Config
from bot.core.connection import Connection
from bot.core.fleet import Fleet
from bot.core.places import Place
from bot.core.registry import Registry
from bot.core.services import Services
from connectors.model import Person
from storage import chats
from storage.tables import AuditEntry, ChatSettings
from storage.writer import is_outage

log = logging.getLogger(__name__)

P = ParamSpec("P")

TIME_SLICE = 0.03
"""Seconds after which a batch leaves its rest to the next transaction."""


@dataclass(frozen=True, slots=True)
class Transaction:
    """One transaction. Whatever reaches outside it waits for the commit, through `then`."""

    services: Services
    db: Db
    now: float
    _effects: list[Callable[[], object]]
    _deferred: dict[Callable[["Transaction"], None], None] = field(default_factory=dict)

    @property
    def config(self) -> Config:
        return self.services.config

    @property
    def bots(self) -> dict[str, Connection]:
        return self.services.bots

    @property
    def hosts(self) -> Fleet:
        return self.services.hosts

    @property
    def registry(self) -> Registry:
        return self.services.registry

    @property
    def today(self) -> str:
        return self.config.local(self.now).date().isoformat()

    @property
    def is_long(self) -> bool:
        """Whether a batch should end here, since acknowledgements wait behind it."""
        return time.time() - self.now >= TIME_SLICE

    def then(self, effect: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        self._effects.append(partial(effect, *args, **kwargs))

    def wake(self, topic: str) -> None:
        """After the commit, wake the tasks that wait for news of this topic."""
        self.then(self.services.wakeups.notify, topic)

    def defer(self, step: Callable[["Transaction"], None]) -> None:
        """Take a step once, at the end of this transaction, however often it is asked for."""
        self._deferred[step] = None

    def run_deferred(self) -> None:
        while self._deferred:
            step, _ = self._deferred.popitem()
            with self.contained(step.__qualname__):
                step(self)

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block raises, its writes and its effects are undone, and the rest stands."""
        before, deferred = len(self._effects), dict(self._deferred)
        try:
            with self.db.begin_nested():
                yield
        except Exception:
            del self._effects[before:]
            self._deferred.clear()
            self._deferred.update(deferred)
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
        connection = self.bots.get(place.bot)
        prefix = connection.connector.limits.command_prefix if connection else "/"
        return Translator(cast(Language, language), prefix)

    def name_of(self, bot: str, person: str) -> str:
        """What to call someone where they are not mentioned: their name, or else their id."""
        return self.bots[bot].names.label(person) if bot in self.bots else person

    def notice(self, bot: str, *people: Person) -> None:
        """Have these people's names learnt, for the next time that they are shown."""
        if bot in self.bots:
            self.then(self.bots[bot].names.notice, people)

    def settings(self, place: Place) -> ChatSettings:
        """The settings of the place's whole chat, to read. Use `chats.editable` to change them."""
        return chats.settings(self.db, place.bot, place.chat)

    def audit(self, place: Place, actor: str, action: str, detail: str = "") -> None:
        bot, chat = place.bot, place.chat
        entry = AuditEntry(
            at=self.now, bot=bot, chat=chat, actor=actor, action=action, detail=detail
        )
        self.db.add(entry)
