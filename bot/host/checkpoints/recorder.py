"""Follows one turn's tool calls, and has its folder scanned before and after they run.

Nothing is scanned for a turn whose calls only read, except that a folder's first scan, which reads
every file, begins while the agent still thinks.
"""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from bot.base.deadlines import wait_up_to
from bot.host.checkpoints import calls, files, reports
from bot.host.checkpoints.history import HEARTBEAT, History
from bot.host.checkpoints.recordings import Recording
from bot.host.permissions.decisions import Request
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.link import messages as link

log = logging.getLogger(__name__)

DEADLINE = 60.0
"""Seconds for one scan. After that the turn goes on without a checkpoint."""
FIRST_SCAN_AFTER = 2.0
"""Seconds for which a starting agent has the machine to itself."""


class Recorder:
    def __init__(
        self, turn: str, history: History, git: Git, site: Site, has_background: Callable[[], bool]
    ) -> None:
        self._turn = turn
        self._history = history
        self._git = git
        self._site = site
        self._has_background = has_background
        self._shows_calls = True
        self._recording: Recording | None = None
        self._named: set[str] = set()
        self._began_at = time.time_ns()
        self._has_called = self._is_over = False
        self._has_paused = asyncio.Event()
        self.trouble: Exception | None = None
        self._task = asyncio.create_task(self._watch())

    async def before_call(self, request: Request) -> None:
        """Wait until a call may run."""
        if request.kind == "edit":
            paths = (self._site.folder / path for path in request.subjects)
            names = {name for path in paths for name in self._git.site.names_of(path)}
            self._named |= names
            await self._record({part for n in names for part in files.lineage(os.fsencode(n))})
        elif not calls.changes_nothing(request, self._site):
            await self._record(" ".join(request.subjects))

    async def before_unseen_calls(self, prompt: str) -> None:
        """Wait until an agent that does not show its calls may run. All its turn is one command."""
        self._shows_calls = False
        await self._record(prompt)

    def pause(self) -> None:
        """Note that no call runs, so that what changes from now on is someone else's doing."""
        recording = self._recording
        is_unseen = not self._shows_calls or self._has_background()
        if recording and not (recording.paused_at or is_unseen):
            recording.paused_at = time.time_ns()
            self._has_paused.set()

    async def finish(self) -> link.TurnChanges | None:
        """Save the checkpoint, and sum it up. None if there could be none."""
        if (self._history.store.checkpoints / self._turn).exists() and not self._recording:
            await self._record(set())  # It was parked, and made its changes before that.
        changes, self._is_over = link.TurnChanges(), True
        if self._has_called and not self.trouble:
            async with self._step():
                self._task.cancel()  # Under the lock, so that no scan is cut short.
                changes = await self._save(self._recording) if self._recording else changes
        self._task.cancel()
        await asyncio.wait([self._task])
        if self._recording and self.trouble:
            async with self._step():
                self._history.forget(self._turn)
        if not self._history.lock.locked():
            self._history.save_memory()
        return None if self.trouble else changes

    async def _record(self, call: set[bytes] | str) -> None:
        """Scan what a call may change, which is an edit of these files or else a command."""
        if self.trouble:
            return
        self._has_called = True
        async with self._step():
            if self._is_over:
                return
            history, recording = self._history, self._recording
            if not recording:
                recording = self._recording = await history.begin(self._turn, self._git)
            elif recording.paused_at or recording.commands is None:
                await history.catch_up(self._git, edits=None if isinstance(call, str) else call)
            recording.paused_at = None
            if isinstance(call, str):
                recording.add_command(call)
            else:
                recording.edited |= call
            await history.keep(self._turn)

    async def _save(self, recording: Recording) -> link.TurnChanges:
        snapshot = self._history.snapshot
        if not snapshot or not recording.is_settled:
            snapshot = await self._history.catch_up(self._git, edits=set())
        recording.checkpoint.has_background = self._has_background()
        if unseen := {name for name in self._named if os.fsencode(name) not in snapshot.entries}:
            recording.checkpoint.uncovered |= await asyncio.to_thread(self._new, unseen)
        checkpoint = await self._history.end(self._turn)
        return await reports.summary(
            self._history.store, self._turn, checkpoint, is_repository=snapshot.is_repository
        )

    async def _watch(self) -> None:
        """Make the folder's first scan, and then scan as soon as the calls pause."""
        await wait_up_to(FIRST_SCAN_AFTER, self._has_paused)
        if not self._history.store.snapshot.exists():
            async with self._step():
                await self._history.catch_up(self._git)
        while not self.trouble:
            await wait_up_to(HEARTBEAT, self._has_paused)
            with suppress(OSError):
                os.utime(self._history.store.recordings / self._turn)
            if self._has_paused.is_set():
                self._has_paused.clear()
                async with self._step():
                    if self._recording and self._recording.paused_at:
                        await self._history.catch_up(self._git, edits=set())

    @asynccontextmanager
    async def _step(self) -> AsyncIterator[None]:
        """Work on the history. Whatever goes wrong costs the checkpoint, and never the turn."""
        try:
            async with self._history.lock, asyncio.timeout(DEADLINE):
                yield
        except Exception as error:
            log.warning("The turn %s gets no checkpoint: %r", self._turn, error)
            self.trouble = error

    def _new(self, names: set[str]) -> set[bytes]:
        """Those of these files that have changed since the turn began."""
        found = set()
        for name in names:
            with suppress(OSError):
                file = self._git.folder / name
                if file.is_file() and file.lstat().st_ctime_ns >= self._began_at:
                    found.add(os.fsencode(name))
        return found
