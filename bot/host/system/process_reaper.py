"""Ends a program together with everything that it started.

Agents put their commands in sessions of their own, and a command may detach itself, so neither
the process group nor the tree of parents finds them all. A mark in the environment finds the rest.
"""

import asyncio
import contextlib
import os
import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

import psutil

from bot.host.system.sandbox_support import BUBBLEWRAP

MARK = "CREWLINE_PROCESS"
"""The variable that holds the name of a program's record."""
GRACE = 2.0
"""Seconds between SIGTERM and SIGKILL."""
FRESH_FOR = 1.0
"""Seconds for which a scan trusts the one before. No process id comes round again so soon."""


class _Entry(NamedTuple):
    process: psutil.Process
    parent: int
    mark: str | None
    is_settled: bool
    """False if it may be in the middle of an exec, when its environment reads as empty."""


def _entry(pid: int) -> _Entry:
    process = psutil.Process(pid)
    try:
        environ = process.environ()
    except (psutil.Error, OSError):
        return _Entry(process, process.ppid(), None, is_settled=True)
    return _Entry(process, process.ppid(), environ.get(MARK), is_settled=bool(environ))


class _ProcessTable:
    """All of the machine's processes. Making one blocks, but reads only those that are new."""

    def __init__(self, previous: Self | None) -> None:
        self._began = time.monotonic()
        known = previous._entries if previous and self._began < previous._began + FRESH_FOR else {}
        self._entries: dict[tuple[int, int], _Entry] = {}
        self._by_session: dict[int | None, list[psutil.Process]] = defaultdict(list)
        self._by_mark: dict[str | None, list[psutil.Process]] = defaultdict(list)
        self._by_parent: dict[int, list[psutil.Process]] = defaultdict(list)
        for pid in (pids := set(psutil.pids())):
            with contextlib.suppress(psutil.Error, OSError):
                if not (session := os.getsid(pid)):
                    continue  # The kernel's threads, which may be most. Ours all have a session.
                entry = known.get((pid, session))
                if not entry or entry.parent not in pids:  # An orphan has a new parent.
                    entry = _entry(pid)
                if entry.is_settled:
                    self._entries[pid, session] = entry
                self._by_parent[entry.parent].append(entry.process)
                self._by_session[session].append(entry.process)
                self._by_mark[entry.mark].append(entry.process)

    def tree(self, mark: str, session: int | None) -> list[psutil.Process]:
        """A program's processes, each before its children."""
        ours = {*self._by_mark[mark], *self._by_session[session]}
        new = ours
        while new := self._children_of(new) - ours:
            ours |= new
        tree: list[psutil.Process] = []
        generation = ours - self._children_of(ours)
        while generation:
            tree += generation
            generation = self._children_of(generation)
        return tree

    def _children_of(self, parents: set[psutil.Process]) -> set[psutil.Process]:
        return {child for parent in parents for child in self._by_parent[parent.pid]}


class _Scanner:
    """Lets callers share a scan, or ending many programs would take quadratic time."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)
        self._latest: Future[_ProcessTable] | None = None
        self._table: _ProcessTable | None = None

    async def scan(self) -> _ProcessTable:
        """Return a scan that begins after this call."""
        if not self._latest or self._latest.running() or self._latest.done():
            self._latest = self._thread.submit(self._scan)
        return await asyncio.shield(asyncio.wrap_future(self._latest))

    def _scan(self) -> _ProcessTable:
        self._table = _ProcessTable(self._table)
        return self._table


_SCANNER = _Scanner()


def record_pid(record: Path, pid: int) -> None:
    """Note which process a record stands for, so that a later host can end it too."""
    with contextlib.suppress(psutil.Error, OSError):
        record.write_text(f"{pid} {psutil.Process(pid).create_time()}")


async def reap(record: Path, *, session: int | None = None) -> None:
    """End every process that a record stands for, politely and then by force."""
    session = session or _leader(record)
    found: set[psutil.Process] = set()
    asked_at: float | None = None
    while True:
        tree = (await _SCANNER.scan()).tree(record.name, session)
        # A shell whose child ended first would go on to its next command.
        if not (living := [*filter(_is_alive, (*tree, *found.difference(tree)))]):
            break
        asked_at = asked_at or time.monotonic()
        waited = time.monotonic() - asked_at
        for process in living:
            if waited > GRACE or process not in found:
                _signal(process, by_force=waited > GRACE)
        if waited > 2 * GRACE:
            break  # Not ours to end: it changed its user, or is stuck in the kernel.
        found.update(living)
        # A sandbox's first process outlasts its program by a moment, which every git call awaits.
        await asyncio.sleep(min(0.001 + waited / 4, 0.02))
    record.unlink(missing_ok=True)  # noqa: ASYNC240


def _signal(process: psutil.Process, *, by_force: bool) -> None:
    with contextlib.suppress(psutil.Error):
        if by_force:
            process.kill()
        elif process.name() != BUBBLEWRAP:  # Its end would kill at once all that it holds.
            process.terminate()


def _leader(record: Path) -> int | None:
    """The recorded id, which is also its process session's, if that process still has it."""
    with contextlib.suppress(psutil.Error, OSError, ValueError):
        pid, started = record.read_text().split()
        if str(psutil.Process(int(pid)).create_time()) == started:
            return int(pid)
    return None


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
