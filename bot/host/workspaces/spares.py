"""Spare checkouts, made ahead so that a new session need not wait for one.

A spare has no branch, and nothing of `copy` or `setup`. It lies in the folder of the session that
the gateway will open next, so that an agent can be started in it, but any session with the same
confinement can take it. Its mark is written first and deleted last, and only a folder with that
mark is treated as a spare. An agent may have been in a clone, so git runs there only in a sandbox.
"""

import asyncio
import hashlib
import logging
import os
import re
import secrets
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from bot.base.codec import encode
from bot.host.system.git import Git
from bot.host.workspaces import bases, clones, retention, seeds, setup_step, worktrees
from bot.host.workspaces.seeds import Seed
from bot.host.workspaces.workspace import Workspace, is_spare, scratch, spare_mark
from bot.link import messages as link
from bot.link.paths import HostPaths

log = logging.getLogger(__name__)

MIN_FILES = 1000
"""Git checks out a smaller repository about as fast as it checks a spare."""
MIN_OBJECTS, MIN_KILOBYTES = 2000, 5000
"""A clone also copies the history, which takes a while from either of these sizes."""
MIN_CLONES = 3
"""Even a small clone is slower than a worktree, which matters once there have been this many."""
MAX_SPARES = 4
MAX_AGE = 7 * 86400
BUILD_DEADLINE = 5 * 60

EndAgent = Callable[[], Awaitable[None]]


@dataclass(frozen=True, slots=True)
class _Spare:
    """A spare as its mark describes it: these three texts, of which a worktree has the first."""

    folder: Path
    source: str
    confinement: str = ""
    seed: str = ""

    @property
    def session(self) -> str:
        return self.folder.name

    @property
    def kind(self) -> tuple[str, str]:
        return self.source, self.confinement


@dataclass(frozen=True, slots=True)
class Taken:
    """A spare that has become a session's checkout, and has no branch yet."""

    workspace: Workspace
    seed: Seed | None
    """What it has grown from, if it is a clone."""
    commit: str | None
    """The commit whose files it holds, or None if anything in it has changed."""
    end_agent: EndAgent
    """Ends any agent that was started in it, which must happen before a file changes."""

    async def begin(self, base: str) -> Literal["untouched", "changed", "unfit"]:
        """Make it what a new checkout would have been.

        Untouched means that no file has changed, and that `copy` and `setup` will change none.
        """
        workspace, git = self.workspace, self.workspace.git.without_hooks()
        source = workspace.source()
        seed = await seeds.read(source, base) if self.seed else None
        commit = seed.start if seed else await source("rev-parse", "--verify", f"{base}^{{commit}}")
        hook = None if seed else await worktrees.post_checkout_hook(source)
        is_untouched = commit == self.commit and not (hook or setup_step.is_needed(workspace))
        if not is_untouched:
            await self.end_agent()
        try:
            if self.seed and seed:
                await clones.update(source, git, self.seed, seed)
            if commit != self.commit:
                # Git does not write a file again when only its attributes have changed.
                await git("diff", "--quiet", commit, "--", "*.gitattributes")
                await worktrees.restore(git, commit)
            await git("switch", "--quiet", "--no-recurse-submodules", "--create", workspace.branch)
        except link.Failed as error:
            log.info("The spare %s does not fit: %s", git.folder, error)
            await self.end_agent()
            return "unfit"
        workspace.mark("going").unlink()
        return "untouched" if is_untouched else "changed"


class Spares:
    def __init__(self, repository_locks: dict[Path, asyncio.Lock]) -> None:
        self._repository_locks = repository_locks
        self._locks: dict[tuple[str, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        """By repository and confinement. It is held while a spare is built, taken or deleted."""
        self._agents: dict[str, EndAgent] = {}
        self._opening: set[str] = set()
        self._clones: Counter[tuple[str, str]] = Counter()

    async def build(self, spare: Workspace) -> bool:
        """Make a spare in this session's folder, unless there is one like it or no need."""
        if spare.spec.sandbox and not spare.spec.start:
            self._clones[_kind(spare)] += 1
        async with self._locks[_kind(spare)]:
            if _spare_for(spare):
                return False
            source = await spare.trusted_source()
            is_busy = self._clones[_kind(spare)] >= MIN_CLONES
            is_needed = is_busy or await _is_large(source, is_cloned=bool(spare.spec.sandbox))
            has_begun = spare.folder.exists() or (spare.paths.homes / spare.session).exists()
            if not is_needed or has_begun or spare.session in self._opening:
                return False
            spare.paths.worktrees.mkdir(exist_ok=True)
            try:
                async with asyncio.timeout(BUILD_DEADLINE):
                    await (self._clone if spare.spec.sandbox else self._add_worktree)(source, spare)
            except (link.Failed, TimeoutError):
                await self._delete(spare.paths, _Spare(spare.folder, *_kind(spare)))
                raise
        await self.drop_old(spare.paths)
        return True

    @asynccontextmanager
    async def holding(self, spare: Workspace, end_agent: EndAgent) -> AsyncIterator[bool]:
        """Keep a spare from being taken while an agent starts in it. False if it is gone."""
        async with self._locks[_kind(spare)]:
            if is_there := is_spare(spare.folder):
                self._agents[spare.session] = end_agent
            yield is_there

    async def refresh(self, spare: Workspace) -> None:
        """Write the index again. Until then, git reads each file that is as new as the index."""
        await asyncio.sleep(1)
        async with self._locks[_kind(spare)]:
            if is_spare(spare.folder):
                await spare.git.without_hooks().ask("update-index", "-q", "--refresh")

    @contextmanager
    def opening(self, session: str) -> Iterator[None]:
        """Build no spare in a session's folder while its own checkout is being made."""
        self._opening.add(session)
        try:
            yield
        finally:
            self._opening.discard(session)

    async def take(self, workspace: Workspace) -> Taken | None:
        """Move the repository's spare to a new session's folder, if it has one that works.

        The session is marked `going` until it has its branch, so a crash leaves nothing behind.
        """
        source, paths = workspace.source(), workspace.paths
        if (here := _spare_in(paths, workspace.session)) and here.kind != _kind(workspace):
            await self.make_way(paths, workspace.session)
        async with self._locks[_kind(workspace)]:
            if not (spare := _spare_for(workspace)):
                return None
            is_elsewhere = spare.session != workspace.session
            if is_elsewhere and (workspace.folder.exists() or is_spare(workspace.folder)):
                return None
            branch = f"refs/heads/{workspace.branch}"
            if not spare.confinement and await source.ask("rev-parse", "--verify", branch):
                return None  # It has had a worktree before, and must get its commits back.
            workspace.mark("going").touch()
            try:
                seed = msgspec.json.decode(spare.seed, type=Seed) if spare.confinement else None
                if is_elsewhere:
                    await self._end_agent(paths, spare)
                there = replace(workspace, session=spare.session)
                commit = await worktrees.pristine_commit(there.git)
                if is_elsewhere:
                    await self._move(paths, spare, workspace.folder)
            except (link.Failed, msgspec.DecodeError) as error:
                log.warning("The spare %s is broken: %s", spare.folder, error)
                await self._delete(paths, spare)
                return None
            spare_mark(spare.folder).unlink()
            return Taken(workspace, seed, commit, self._agents.pop(spare.session, _no_agent))

    async def drop(self, paths: HostPaths, session: str) -> None:
        """Delete the spare that lies in this session's folder, if one does."""
        if spare := _spare_in(paths, session):
            async with self._locks[spare.kind]:
                await self._delete(paths, spare)

    async def make_way(self, paths: HostPaths, session: str) -> None:
        """Move a spare that this session cannot take out of its folder, for one that can."""
        if not (spare := _spare_in(paths, session)):
            return
        async with self._locks[spare.kind]:
            if not is_spare(spare.folder):
                return
            await self._end_agent(paths, spare)
            aside = replace(spare, folder=spare.folder.with_name(secrets.token_hex(8)))
            shutil.copy2(spare_mark(spare.folder), spare_mark(aside.folder))
            try:
                await self._move(paths, spare, aside.folder)
            except (link.Failed, OSError):
                await self._delete(paths, aside)
            await self._delete(paths, spare)

    async def drop_old(self, paths: HostPaths) -> None:
        """Delete the spares that nobody has taken in time, and the oldest if there are too many."""
        for place, spare in enumerate(_all(paths)):
            with suppress(FileNotFoundError):  # It has just been taken.
                age = time.time() - spare_mark(spare.folder).stat().st_mtime
                if place >= MAX_SPARES or age > MAX_AGE:
                    await self.drop(paths, spare.session)

    async def _add_worktree(self, source: Git, spare: Workspace) -> None:
        _write_mark(spare)
        async with self._repository_locks[source.folder]:
            base = await bases.find(source, spare.spec.base)
            await worktrees.add_empty(source, spare.folder, base)
        await worktrees.restore(spare.git, "HEAD")

    async def _clone(self, source: Git, spare: Workspace) -> None:
        _write_mark(spare, _confinement(spare))
        seed = await seeds.read(source, await bases.find(source, spare.spec.base))
        await clones.grow(source, spare.git, seed)
        _write_mark(spare, _confinement(spare), encode(seed).decode())

    async def _move(self, paths: HostPaths, spare: _Spare, folder: Path) -> None:
        if spare.confinement:
            spare.folder.rename(folder)
            return
        source = Git(scratch(paths, Path(spare.source)))
        async with self._repository_locks[source.folder]:
            await source("worktree", "move", str(spare.folder), str(folder))

    async def _end_agent(self, paths: HostPaths, spare: _Spare) -> None:
        """End any agent that was started in a spare, and delete the home that it had."""
        await self._agents.pop(spare.session, _no_agent)()
        if spare.confinement:
            await asyncio.to_thread(retention.remove_home, paths, spare.session)

    async def _delete(self, paths: HostPaths, spare: _Spare) -> None:
        if not is_spare(spare.folder):
            return
        await self._end_agent(paths, spare)
        if spare.confinement:
            await clones.clear(spare.folder)
        else:
            await worktrees.clear(Git(scratch(paths, Path(spare.source))), spare.folder)
        spare_mark(spare.folder).unlink()


async def _is_large(source: Git, *, is_cloned: bool) -> bool:
    if is_cloned:
        counts = re.findall(r"^([\w-]+): (\d+)$", await source("count-objects", "-v"), re.MULTILINE)
        size = {name: int(number) for name, number in counts}
        objects, kilobytes = size["count"] + size["in-pack"], size["size"] + size["size-pack"]
        if objects >= MIN_OBJECTS or kilobytes >= MIN_KILOBYTES:
            return True
    return len(await source.names("ls-files")) >= MIN_FILES


def _confinement(workspace: Workspace) -> str:
    sandbox = workspace.spec.sandbox
    return hashlib.sha256(encode(sandbox)).hexdigest() if sandbox else ""


def _kind(workspace: Workspace) -> tuple[str, str]:
    return workspace.spec.path, _confinement(workspace)


def _write_mark(spare: Workspace, *details: str) -> None:
    spare_mark(spare.folder).write_bytes(os.fsencode("\0".join((spare.spec.path, *details))))


def _all(paths: HostPaths) -> list[_Spare]:
    """Every spare, the newest first."""
    marks = sorted(paths.worktrees.glob("*.spare"), key=lambda mark: -mark.stat().st_mtime)
    return [spare for mark in marks if (spare := _spare_in(paths, mark.stem))]


def _spare_in(paths: HostPaths, session: str) -> _Spare | None:
    if not is_spare(folder := paths.worktrees / session):
        return None
    return _Spare(folder, *os.fsdecode(spare_mark(folder).read_bytes()).split("\0", 2))


def _spare_for(workspace: Workspace) -> _Spare | None:
    kind, spares = _kind(workspace), _all(workspace.paths)
    return next((spare for spare in spares if spare.kind == kind), None)


async def _no_agent() -> None:
    pass
