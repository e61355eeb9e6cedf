"""What the rest of the host asks of checkpoints: to record a turn, show it, revert it, and tidy."""

import asyncio
import time
from pathlib import Path
from weakref import WeakValueDictionary

from bot.host.checkpoints import repository, retention
from bot.host.checkpoints.files import TooManyFiles
from bot.host.checkpoints.history import History
from bot.host.checkpoints.recorder import Recorder
from bot.host.checkpoints.store import Store
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.host.turns.background import BackgroundCommands
from bot.host.turns.turn import Turn
from bot.host.workspaces.workspace import Workspace, scratch
from bot.link import messages as link
from bot.link.paths import HostPaths

TOO_LARGE_FOR = 3600.0
"""Seconds for which a folder that could not be scanned is not tried again."""


class Checkpoints:
    def __init__(self, paths: HostPaths) -> None:
        self._paths = paths
        self._started_at = time.time_ns()
        self._histories = WeakValueDictionary[Path, History]()
        self._recorders: dict[Turn, Recorder | None] = {}
        self._too_large: dict[Path, float] = {}

    async def begin(self, turn: Turn, background: BackgroundCommands, *, shows_calls: bool) -> None:
        """Watch a turn's calls. An agent that does not show them waits for a scan instead."""
        folder = turn.site.folder
        if turn.start.permissions == "read":
            return
        if time.monotonic() < self._too_large.get(folder, 0):
            self._recorders[turn] = None
            return
        git = repository.git_at(scratch(self._paths, folder, turn.start.workspace.sandbox))
        turn.watcher = self._recorders[turn] = recorder = Recorder(
            turn.start.turn,
            self._history_of(git.site),
            git,
            is_unseen=lambda: not shows_calls or background.latest is turn,
        )
        if not shows_calls:
            await recorder.before_call(None)

    async def finish(self, turn: Turn) -> link.TurnChanges | None:
        """Save a turn's checkpoint, and return its changes, or None if they are not known."""
        if turn not in self._recorders:
            return link.TurnChanges()
        turn.watcher, recorder = None, self._recorders.pop(turn)
        found = await recorder.finish() if recorder else None
        if recorder and isinstance(recorder.trouble, TooManyFiles | TimeoutError):
            self._too_large[turn.site.folder] = time.monotonic() + TOO_LARGE_FOR
        return found

    async def diff(self, workspace: Workspace, turn: str, *options: str) -> str:
        history = self._history_of(_site_of(workspace))
        async with history.lock:
            if not await history.store.load(turn):
                raise link.Failed("no_checkpoint")
            return await history.store.diff(turn, *options)

    async def revert(self, workspace: Workspace, call: link.Revert) -> link.Reverted | None:
        git = repository.git_at(_site_of(workspace))
        history = self._history_of(git.site)
        async with history.lock:
            return await history.revert(call.turn, git, is_redo=call.is_redo)

    async def sweep(self, max_age: float) -> None:
        for path in await asyncio.to_thread(list, self._paths.checkpoints.glob("*")):
            async with (history := self._history_at(path)).lock:
                if history.release():
                    await retention.trim(history.store, max_age)

    def _history_of(self, site: Site) -> History:
        return self._history_at(Store.path_for(self._paths, real(site.folder)))

    def _history_at(self, path: Path) -> History:
        if not (history := self._histories.get(path)):
            history = self._histories[path] = History(
                self._paths, Store(self._paths, path), self._started_at
            )
        return history


def _site_of(workspace: Workspace) -> Site:
    if not (workspace.is_used_in_place() or workspace.is_ready):
        raise link.Failed("no_checkpoint")
    return workspace.checkout().git.site
