"""Wakes whoever waits for something that a transaction decides. They then look for themselves."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class Bells:
    def __init__(self) -> None:
        self._listening: dict[str, set[asyncio.Event]] = {}

    @contextmanager
    def listen(self, name: str) -> Iterator[asyncio.Event]:
        """Listen first and look second, so that nothing is missed in between."""
        rung = asyncio.Event()
        self._listening.setdefault(name, set()).add(rung)
        try:
            yield rung
        finally:
            self._listening[name].remove(rung)
            if not self._listening[name]:
                del self._listening[name]

    def ring(self, name: str) -> None:
        for rung in self._listening.get(name, ()):
            rung.set()

    def ring_all(self) -> None:
        for name in self._listening:
            self.ring(name)
