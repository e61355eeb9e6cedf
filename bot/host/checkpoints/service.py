"""What the rest of the host asks of checkpoints: to record a turn, show it, revert it, and tidy."""

import asyncio
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from bot.host.checkpoints import repository, retention
from bot.host.checkpoints.files import TooManyFiles
from bot.host.checkpoints.history import History
from bot.host.checkpoints.recorder import Recorder
from bot.host.checkpoints.store import Checkpoint, Store
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.host.turns.turn import Turn
from bot.host.workspaces import moves
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link import messages as link
from bot.link.paths import HostPaths

TOO_LARGE_FOR = 3600.0
"""Seconds for which a folder that could not be scanned is not tried again."""
RECENT = 8
"""The folders whose histories stay in memory, which saves their next turns some work."""


class Checkpoints:
    def __init__(self, paths: HostPaths) -> None:
        self._paths = paths
        self._started_at = time.time_ns()
        self._histories = WeakValueDictionary[Path, History]()
        self._recent = deque[History](maxlen=RECENT)
        self._recorders: dict[Turn, Recorder | None] = {}
        self._too_large: dict[Path, float] = {}

    async def begin(
        self, turn: Turn, has_background: Callable[[], bool], *, shows_calls: bool
    ) -> None:
        """Watch a turn's calls. An agent that does not show them waits for a scan instead."""
        folder = turn.site.top
        if turn.start.permissions == "read":
            return
        if time.monotonic() < self._too_large.get(folder, 0):
            self._recorders[turn] = None
            return
        git = repository.git_at(scratch(self._paths, folder, turn.start.workspace.sandbox))
        if (history := self._history_of(git.site)) not in self._recent:
            self._recent.append(history)
        recorder = Recorder(turn.start.turn, history, git, turn.site, has_background)
        turn.watcher = self._recorders[turn] = recorder
        if not shows_calls:
            await recorder.before_unseen_calls(turn.start.prompt)

    async def finish(self, turn: Turn) -> link.TurnChanges | None:
        """Save a turn's checkpoint, and return its changes, or None if they are not known."""
        if turn not in self._recorders:
            return link.TurnChanges()
        turn.watcher, recorder = None, self._recorders.pop(turn)
        found = await recorder.finish() if recorder else None
        if recorder and isinstance(recorder.trouble, TooManyFiles | TimeoutError):
            self._too_large[turn.site.top] = time.monotonic() + TOO_LARGE_FOR
        return found

    async def summary(self, workspace: Workspace, turn: str) -> link.TurnChanges | None:
        async with self._holding(workspace, turn) as (history, git):
            if history is not self._history_of(git.site):
                return None
            return await history.summary(turn, git) if history.store.snapshot.exists() else None

    async def diff(self, workspace: Workspace, turn: str, *options: str) -> str:
        async with self._holding(workspace, turn) as (history, _):
            if not await history.store.load(turn):
                raise link.Failed("no_checkpoint")
            return await history.store.diff(turn, *options)

    async def of(self, workspace: Workspace, turns: Iterable[str]) -> list[Checkpoint | None]:
        """The checkpoint of each turn in the workspace's own folder, if it has one there."""
        store = self._history_of(scratch(self._paths, Path(workspace.spec.path))).store
        return [await store.load(turn) for turn in turns]

    async def revert(self, workspace: Workspace, call: link.Revert) -> link.Reverted | None:
        async with self._holding(workspace, call.turn) as (history, git):
            if history is self._history_of(git.site):
                secrets = await _secrets_in(await history.store.load(call.turn), workspace)
                return await history.revert(call.turn, git, is_redo=call.is_redo, besides=secrets)
            shared, copy = Path(workspace.spec.path), workspace.site()
            return await history.revert_in_copy(call.turn, copy, shared, is_redo=call.is_redo)

    async def sweep(self, max_age: float) -> None:
        for path in await asyncio.to_thread(list, self._paths.checkpoints.glob("*")):
            async with (history := self._history_at(path)).lock:
                if not history.is_recording:
                    await retention.trim(history.store, max_age)

    @asynccontextmanager
    async def _holding(self, workspace: Workspace, turn: str) -> AsyncIterator[tuple[History, Git]]:
        """The history that has a turn: the shared folder's, if the session has since left that."""
        if not (workspace.is_used_in_place() or workspace.is_ready):
            raise link.Failed("no_checkpoint")
        git = repository.git_at(workspace.checkout().git.site)
        shared = self._history_of(scratch(self._paths, Path(workspace.spec.path)))
        was_shared = (shared.store.checkpoints / turn).exists()
        async with (history := shared if was_shared else self._history_of(git.site)).lock:
            yield history, git
            history.save_memory()

    def _history_of(self, site: Site) -> History:
        return self._history_at(Store.path_for(self._paths, real(site.folder)))

    def _history_at(self, path: Path) -> History:
        if not (history := self._histories.get(path)):
            history = self._histories[path] = History(
                self._paths, Store(self._paths, path), self._started_at
            )
        return history


async def _secrets_in(checkpoint: Checkpoint | None, workspace: Workspace) -> set[str]:
    """The files that a turn changed before its worktree was confined, and that must stay out."""
    moved = workspace.mark("confined")
    moved_at = moved.stat().st_mtime_ns if workspace.spec.sandbox and moved.exists() else 0
    if not checkpoint or checkpoint.began_at >= moved_at:
        return set()
    return await moves.secrets_among(map(os.fsdecode, checkpoint.changes), workspace)
