"""People's names and addresses, as events or the platform give them. They are stored once known."""

import asyncio
import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from weakref import WeakValueDictionary

from sqlmodel import Session as Db

from bot.base.deadlines import within
from bot.base.translations import one_line
from connectors.base import Connector, Details
from connectors.model import Person
from connectors.profiles import Profiles
from connectors.text import valid_text
from storage import people
from storage.tables import PersonName
from storage.tables.askers import Asker, AskerKind
from storage.writer import Database

log = logging.getLogger(__name__)

DEADLINE = 3.0
CHECK_AFTER, RETRY_AFTER = 86400.0, 300.0
"""Seconds after which a name is looked up again, and the same after a look-up that failed."""
MAX_AT_ONCE, MAX_WAITING, MAX_KNOWN, MAX_LENGTH = 30, 200, 10_000, 80

_ADDRESS = re.compile(r"[\w.+'=%-]{1,64}@[\w.-]{1,255}")


class PersonNames(Mapping[str, str]):
    """The names that one bot knows, by id."""

    def __init__(self, bot: str, connector: Connector, database: Database) -> None:
        self._bot = bot
        self._details = connector if isinstance(connector, Details) else None
        self._profiles = connector if isinstance(connector, Profiles) else None
        self._database = database
        self._emails: dict[str, str] = {}
        """Everyone whose profile has been asked for is here, even without an address."""
        self._names: dict[str, str] = {}
        self._due_at: dict[str, float] = {}
        self._locks = WeakValueDictionary[str, asyncio.Lock]()
        self._waiting = asyncio.Queue[Person](MAX_WAITING)

    def __getitem__(self, person: str) -> str:
        return self._names[person]

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._names))

    def __len__(self) -> int:
        return len(self._names)

    def load(self, db: Db) -> None:
        for row in people.names(db, self._bot, limit=MAX_KNOWN):
            self._remember(row.person, row.name, row.checked_at + CHECK_AFTER)
            if row.email is not None:
                self._emails[row.person] = row.email

    def email_of(self, person: str) -> str | None:
        return self._emails.get(person) or None

    def label(self, person: str) -> str:
        """A name for a list or a log. Anyone can take another's name, so a shared one has an id."""
        if not (name := self._names.get(person)):
            return person
        return f"{name} ({person})" if list(self._names.values()).count(name) > 1 else name

    def in_place_of_ids(self, text: str) -> str:
        return re.sub(r"[A-Za-z0-9_]+", lambda word: self.label(word[0]), text)

    def missing(self, everyone: Iterable[Person]) -> list[Person]:
        """Those of whom the platform could tell a name or an address that we lack."""
        unnamed = (one for one in everyone if not one.name and not self._is_known(one.id))
        return list({person.id: person for person in unnamed if self._is_due(person)}.values())

    async def learn(self, everyone: Iterable[Person]) -> None:
        """Look up the missing names now. Someone whose look-up fails goes by their id."""
        await asyncio.gather(*map(self._check, self.missing(everyone)[:MAX_AT_ONCE]))

    def notice(self, everyone: Iterable[Person]) -> None:
        """Have these people's names learnt or brought up to date in the background."""
        for person in filter(self._is_due, everyone):
            if not self._waiting.full():
                self._waiting.put_nowait(person)

    async def keep_learning(self) -> None:
        while True:
            await self._check(await self._waiting.get())

    def _is_known(self, person: str) -> bool:
        return person in self._names and not self._has_unread_profile(person)

    def _has_unread_profile(self, person: str) -> bool:
        return bool(self._profiles) and person not in self._emails

    def _is_due(self, person: Person) -> bool:
        is_old = self._due_at.get(person.id, 0) <= time.time()
        if person.name:
            return is_old or person.id not in self._names
        is_on_platform = person.id and Asker.of_id(person.id).kind is AskerKind.PERSON
        is_wanted = is_old or self._has_unread_profile(person.id)
        return bool(is_wanted and is_on_platform and (self._profiles or self._details))

    async def _check(self, person: Person) -> None:
        async with self._locks.setdefault(person.id, asyncio.Lock()):
            if not self._is_due(person):
                return
            try:
                name, now = _tidy(person.name or await self._look_up(person.id)), time.time()
                self._remember(person.id, name, now + CHECK_AFTER)
                if name:
                    row = PersonName(bot=self._bot, person=person.id, name=name, checked_at=now)
                    row.email = self._emails.get(person.id)
                    await self._database.run(lambda db: db.merge(row))
            except Exception as error:
                log.warning("%s: could not learn the name of %s: %r", self._bot, person.id, error)
                self._emails.setdefault(person.id, "")
                self._remember(person.id, "", time.time() + RETRY_AFTER)

    async def _look_up(self, person: str) -> str:
        """Return a person's name, and note their address."""
        if not self._profiles:
            return await within(DEADLINE, self._details.name_of(person)) if self._details else ""
        profile = await within(DEADLINE, self._profiles.profile_of(person))
        self._emails[person] = profile.email if _ADDRESS.fullmatch(profile.email) else ""
        return profile.name

    def _remember(self, person: str, name: str, due_at: float) -> None:
        self._due_at.pop(person, None)
        self._due_at[person] = due_at
        if name:
            self._names[person] = name
        if len(self._due_at) > MAX_KNOWN:
            del self._due_at[oldest := next(iter(self._due_at))]
            self._names.pop(oldest, None)
            self._emails.pop(oldest, None)


def _tidy(name: str) -> str:
    return one_line(valid_text(name), MAX_LENGTH)
