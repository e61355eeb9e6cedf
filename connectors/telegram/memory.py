"""What Telegram does not keep for a bot, and must outlast a restart."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import takewhile

from connectors.base import Store
from connectors.telegram import ids
from connectors.telegram.api import Json

MAX_REPLIES = 20_000
"""In each chat. Messages are numbered in order, so a new one takes the place of an old one."""
MAX_ACTIONS = 5_000
MAX_CALLBACK_DATA = 64

_STAND_IN = "#"


class Memory:
    def __init__(self, store: Store) -> None:
        self.threads = Threads(store)
        self.displaced = ByMessage(store, "displaced", "chat")
        """For a message that its topic would not take, that topic."""
        self.actions = Actions(store)
        self.supergroups = Supergroups(store)
        self.last_batch = LastBatch(store)


class ByMessage:
    """One fact about some of each chat's latest messages."""

    def __init__(self, store: Store, collection: str, field: str) -> None:
        self._store = store
        self._collection = collection
        self._field = field

    async def put(self, message: str, value: str) -> None:
        await self._store.put(self._collection, _slot(message), {"id": message, self._field: value})

    async def get(self, message: str) -> str | None:
        known = await self._store.get(self._collection, _slot(message))
        return str(known[self._field]) if known and known["id"] == message else None


class Threads(ByMessage):
    """Remembers chains of replies as threads, since Telegram tells only the last link."""

    def __init__(self, store: Store) -> None:
        super().__init__(store, "replies", "thread")

    async def of(self, message: str) -> str:
        """The thread that a reply to this message is in."""
        return await self.get(message) or message


def _slot(message: str) -> str:
    chat, number = ids.read_message(message)
    return ids.of_message(chat, number % MAX_REPLIES)


class Actions:
    """Stores the actions that are too long for a button, which then carries their digest."""

    def __init__(self, store: Store) -> None:
        self._store = store

    async def keep(self, actions: Iterable[str]) -> None:
        long = {data: action for action in actions if (data := callback_data(action)) != action}
        new = [data for data in long if not await self._store.get("actions", data)]
        for data in new:
            await self._store.put("actions", data, {"action": long[data]})
        kept = await self._store.page("actions", limit=2 * MAX_ACTIONS) if new else []
        for old in kept[MAX_ACTIONS:]:
            await self._store.delete("actions", callback_data(old["action"]))

    async def of(self, data: str) -> str:
        known = data.startswith(_STAND_IN) and await self._store.get("actions", data)
        return str(known["action"]) if known else data


def callback_data(action: str) -> str:
    if 0 < len(action.encode()) <= MAX_CALLBACK_DATA and not action.startswith(_STAND_IN):
        return action
    return _STAND_IN + hashlib.sha256(action.encode()).hexdigest()[:32]


class Supergroups:
    """A group that becomes a supergroup gets a new number. To the bot it keeps its first one,
    and so its sessions, settings and schedules."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._new_by_old: dict[int, int] | None = None

    async def add(self, old: int, new: int) -> None:
        if (known := await self._known()).get(old) != new:
            await self._store.put("supergroups", str(old), [old, new])
            known[old] = new

    async def present(self, number: int) -> int:
        return (await self._known()).get(number, number)

    async def first(self, number: int) -> int:
        return next((old for old, new in (await self._known()).items() if new == number), number)

    async def _known(self) -> dict[int, int]:
        if self._new_by_old is None:
            stored = dict(await self._store.page("supergroups", limit=10_000))
            if self._new_by_old is None:
                self._new_by_old = stored
        return self._new_by_old


class LastBatch:
    """The updates that were last handed over, which Telegram sends again if we stop too early.

    A message that is stored once is never stored again, so nothing may be joined to it later.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    async def note(self, updates: Sequence[Json]) -> None:
        await self._store.put("polling", "batch", [update["update_id"] for update in updates])

    async def among(self, updates: Sequence[Json]) -> list[Json]:
        noted = updates and await self._store.get("polling", "batch")
        return list(takewhile(lambda update: update["update_id"] in (noted or ()), updates))
