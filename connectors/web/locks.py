"""A lock for each conversation, so that a busy one holds up no other."""

import asyncio
from weakref import WeakValueDictionary


class ChatLocks:
    def __init__(self) -> None:
        self._in_use = WeakValueDictionary[str, asyncio.Lock]()

    def __getitem__(self, chat: str) -> asyncio.Lock:
        return self._in_use.setdefault(chat, asyncio.Lock())
