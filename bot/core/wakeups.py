"""Wakes the tasks that wait on a topic. They then read the database themselves."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

INBOX, JOBS = "inbox", "jobs"
"""The core's own topics."""


class Wakeups:
    def __init__(self) -> None:
        self._listening: dict[str, set[asyncio.Event]] = {}

    @contextmanager
    def listen(self, name: str) -> Iterator[asyncio.Event]:
        """Listen on a topic. Do so before reading, so that nothing is missed in between."""
        woken = asyncio.Event()
        self._listening.setdefault(name, set()).add(woken)
        try:
            yield woken
        finally:
            self._listening[name].remove(woken)
            if not self._listening[name]:
                del self._listening[name]

    def notify(self, name: str) -> None:
        for woken in self._listening.get(name, ()):
            woken.set()

    def notify_all(self) -> None:
        for name in self._listening:
            self.notify(name)
