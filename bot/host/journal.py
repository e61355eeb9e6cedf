"""Events that the gateway has not confirmed yet, one file each, so that they outlive the host."""

import asyncio
import contextlib
import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from bot.link import messages as link
from bot.link.codec import decode, encode
from bot.link.masking import Mask

log = logging.getLogger(__name__)


class Journal:
    def __init__(
        self, folder: Path, boot: str, send: Callable[[link.Event], None], mask: Mask | None = None
    ) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        for unfinished in folder.glob("*.tmp"):
            unfinished.unlink()
        found = filter(None, map(_load, sorted(folder.glob("*.json"))))
        self.kept = {event.seq: event for event in found}
        self._folder = folder
        self._boot = boot
        self._send = send
        self._mask = mask or Mask()
        self._last = max(self.kept, default=0)
        self._in_order = asyncio.Lock()
        self._unwritten: set[int] = set()

    async def report(self, turn: str, body: link.EventBody) -> link.EventBody:
        """Returns what was reported, which is the turn's failure if `body` is unreadable."""
        async with self._in_order:
            self._last += 1
            event = link.Event(self._last, self._boot, turn, self._mask.report(_checked(body)))
            try:
                await asyncio.to_thread(self._write, event)
            except OSError as error:
                log.error("An event is kept in memory only: %s", error)
                self._unwritten.add(event.seq)
            self.kept[event.seq] = event
            self._send(event)
        return event.body

    async def write_the_rest(self) -> bool:
        """Try again what the disk refused. Returns whether all that is kept is now on it."""
        with contextlib.suppress(OSError):
            for seq in sorted(self._unwritten):
                if event := self.kept.get(seq):
                    await asyncio.to_thread(self._write, event)
                if seq not in self.kept:  # Confirmed meanwhile.
                    self.forget(seq)
                self._unwritten.discard(seq)
        return not self._unwritten

    def forget(self, seq: int) -> None:
        self.kept.pop(seq, None)
        self._file(seq).unlink(missing_ok=True)

    def _write(self, event: link.Event) -> None:
        final = self._file(event.seq)
        draft = final.with_suffix(".tmp")
        with draft.open("wb") as file:
            file.write(encode(event))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(final)

    def _file(self, seq: int) -> Path:
        return self._folder / f"{seq:012}.json"


def _checked(body: link.EventBody) -> link.EventBody:
    """A driver may pass on an agent's odd value. Unreadable, it would leave the turn hanging."""
    try:
        return decode(encode(body), type(body))
    except msgspec.DecodeError as error:
        log.error("A driver made an event that cannot be read: %s", error)
        failure = link.Failure(kind="internal", output=str(error))
        text = body.result.text if isinstance(body, link.Finished) else ""
        return link.Finished("failed", link.Result(text=text, failure=failure), time.time())


def _load(file: Path) -> link.Event | None:
    try:
        return decode(file.read_bytes(), link.Event)
    except msgspec.DecodeError as error:
        log.error("Set %s aside, as it cannot be read: %s", file, error)
        file.replace(file.with_suffix(".unreadable"))
        return None
