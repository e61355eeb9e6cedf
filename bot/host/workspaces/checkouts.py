"""The folder that a session's agent works in: a workspace itself, or a checkout of its own."""

import asyncio
import hashlib
import os
import shutil
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.host.system.git import Git
from bot.host.system.sandbox import Sandbox
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.host.workspaces import bases, clones, forks, kept_files, untracked, worktrees
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.repository import branch_of

MAX_GIVEN = 50_000
SETUP_DEADLINE = 20 * 60

_FORKED = (
    "\n\nThis conversation was forked. You now work in {folder}, a copy of the earlier folder with "
    "its changes. Leave the earlier folder alone: another session works there."
)


@dataclass(frozen=True, slots=True)
class Checkout:
    git: Git
    branch: str | None = None
    """Set in a worktree or a clone, like `base`."""
    base: str | None = None
    target: str | None = None
    """The branch that a pull request is for."""
    given: tuple[str, ...] = ()
    """In a flow's checkout: the files that `copy` and `setup` made and git does not ignore."""


class Workspaces:
    def __init__(self, paths: HostPaths) -> None:
        self._paths = paths
        # Git's own locks fail at once where these wait.
        self._locks: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._fetches = bases.Fetches()

    async def offers_checkout(self, session: str, spec: link.WorkspaceSpec) -> bool:
        """Whether a session can have a checkout of its own, and need not share the folder."""
        if spec.sandbox:
            return not self._works_in_place(session, spec)
        git = self._git(_locate(spec))
        is_trusted = (git.folder / ".git").exists() and not self._is_exposed(spec)
        return is_trusted and await _is_repository(git)

    async def prepare(self, turn: Turn) -> Site:
        """Where a turn runs. Whatever an earlier attempt left half done is finished first."""
        session, spec = turn.start.session, turn.start.workspace
        source = _locate(spec)
        sandbox = self._sandbox(spec.sandbox, home=self._paths.homes / session)
        if self._works_in_place(session, spec):
            if sandbox and not (mark := self._exposed_mark(source.resolve())).exists():
                mark.parent.mkdir(exist_ok=True)
                mark.write_text(f"{source}\n")
            return Site(source, self._paths.processes / session, sandbox)
        site = Site(self._paths.worktrees / session, self._paths.processes / session, sandbox)
        if not self._is_ready(session):
            how = "git clone" if sandbox else "git worktree add"
            turn.begin_step("worktree", f"{how} {branch_of(session)}")
            turn.checkout = await self.make(session, spec, site)
            turn.end_step("worktree", "done")
        if turn.is_fork and not turn.start.is_command:
            turn.prompt += _FORKED.format(folder=site.folder)
        return site

    async def make(
        self, session: str, spec: link.WorkspaceSpec, site: Site | None = None
    ) -> link.NewCheckout | None:
        """Give a session its own checkout, unless it has one."""
        if self._is_ready(session):
            return None
        self._ready_mark(session).unlink(missing_ok=True)  # It may have outlived its folder.
        await self._finish_deleting(session, spec)
        git = self._git(self._paths.worktrees / session, spec.sandbox)
        try:
            async with asyncio.timeout(SETUP_DEADLINE):
                # An original whose checkout is gone had nothing but merged work in it.
                if (fork_of := spec.fork_of) and self._is_ready(fork_of):
                    base = self._ready_mark(fork_of).read_text()
                    made, carried = await self._fork(session, spec, site or git.site, fork_of)
                else:
                    made, base = await self._branch_off(session, spec, site or git.site)
                    carried = set()
        except TimeoutError:
            raise link.Failed("setup", spec.setup or "git worktree add", "timed out") from None
        await self._take_stock(session, spec, git, besides=carried)
        self._ready_mark(session).write_text(base)
        return made

    async def _branch_off(
        self, session: str, spec: link.WorkspaceSpec, site: Site
    ) -> tuple[link.NewCheckout, str]:
        """Returns what to tell of it, and the base."""
        branch, source = branch_of(session), self._git(_locate(spec))
        await _require_repository(source, spec)
        is_fetched = bool(spec.start) or await self.fetch(source, spec.base)
        base = await self._create(session, spec, spec.start)
        copied = await self.set_up(spec, site)
        if spec.start:
            return link.NewCheckout(branch, base[:8]), base
        lacks = await bases.lacks_local_work(source, base, copied=copied)
        return link.NewCheckout(branch, base, lacks, is_fetch_failed=not is_fetched), base

    async def _fork(
        self, session: str, spec: link.WorkspaceSpec, site: Site, fork_of: str
    ) -> tuple[link.NewCheckout, set[str]]:
        """Returns what to tell of it, and the files that were carried over."""
        original = self._git(self._paths.worktrees / fork_of)
        await self._create(session, spec, await original("rev-parse", "--verify", "HEAD"))
        start = await self._git(site.folder)("rev-parse", "--verify", "HEAD")
        names = await forks.changes_in(original, since=start)
        if spec.setup:  # It must see a changed list of packages, and may overwrite other changes.
            await asyncio.to_thread(forks.copy, names, original.folder, site.folder)
        await self.set_up(spec, site)
        await asyncio.to_thread(forks.copy, names, original.folder, site.folder)
        return link.NewCheckout(branch_of(session), branch_of(fork_of), is_fork=True), names

    async def _take_stock(
        self, session: str, spec: link.WorkspaceSpec, git: Git, *, besides: set[str]
    ) -> None:
        """Record what `copy` and `setup` have made."""
        new = {*await git.untracked()} - besides
        if spec.start:
            if len(new) > MAX_GIVEN:
                why = f"It left over {MAX_GIVEN:,} new files. Have git ignore them."
                raise link.Failed("setup", spec.setup or "copy", why)
            self._given_list(session).write_text("".join(f"{name}\0" for name in new))
        ours = {*new, *await git.names("ls-files", "--modified"), *await untracked.find(git)}
        untracked.forget(git.folder)
        await asyncio.to_thread(untracked.stamp, git.folder, ours - besides)

    async def set_up(self, spec: link.WorkspaceSpec, site: Site) -> tuple[str, ...]:
        """Returns the files that were copied."""
        copied = await asyncio.to_thread(lambda: tuple(_copy(spec.copy, _locate(spec), site)))
        if spec.setup:
            await Git(site).run("sh", "-c", spec.setup, kind="setup", what=spec.setup)
        return copied

    @asynccontextmanager
    async def bench(self, session: str, spec: link.WorkspaceSpec) -> AsyncIterator[Checkout]:
        """A second checkout, in which no agent works, for as long as the block lasts."""
        name = _bench_of(session)
        async with self._locks[self._paths.worktrees / name]:
            await self._delete(name, spec)
            try:
                self._going_mark(name).touch()
                await self._create(name, spec, spec.start)
                yield Checkout(self._git(self._paths.worktrees / name, spec.sandbox))
            finally:
                await self._delete(name, spec)

    async def source(self, spec: link.WorkspaceSpec) -> Git:
        """The workspace's own repository, if it is one that the host's git may trust."""
        git = self._git(_locate(spec)).without_hooks()
        if self._is_exposed(spec) and (git.folder / ".git").exists():
            raise link.Failed("untrusted_repository", spec.path)
        await _require_repository(git, spec)
        return git

    def lock(self, source: Git) -> asyncio.Lock:
        return self._locks[source.folder]

    async def fetch(self, source: Git, base: str | None) -> bool:
        """Returns False if the remote's last known state has to do."""
        asked_at = time.monotonic()
        async with self.lock(source):
            return await self._fetches.attempt(source, base, asked_at=asked_at)

    def scratch(self, folder: Path, sandbox: link.Sandbox | None) -> Site:
        """An empty folder that belongs to no session."""
        return Site(folder, self._paths.processes / "aside", self._sandbox(sandbox))

    def of(self, session: str, spec: link.WorkspaceSpec) -> Checkout:
        if self._works_in_place(session, spec):
            return Checkout(self._git(_locate(spec), spec.sandbox))
        if not self._is_ready(session):
            raise link.Failed("no_commits")
        git, base = (
            self._git(self._paths.worktrees / session, spec.sandbox),
            self._ready_mark(session).read_text(),
        )
        listed = self._given_list(session)
        given = tuple(listed.read_text().split("\0")[:-1]) if listed.exists() else ()
        target = spec.base if spec.start else base.removeprefix("origin/")
        return Checkout(git, branch_of(session), base, target, given)

    async def remove(
        self, removal: link.RemoveWorktree, request: str
    ) -> link.Kept | link.KeptFiles | None:
        """Remove a session's checkout and branch, unless that would lose work that is wanted.

        Its untracked files go to a folder that is named for the request, so that a repeat after a
        crash carries on there, and still tells of them.
        """
        session, spec = removal.session, removal.workspace
        folder, kept = self._paths.worktrees / session, self._paths.kept / request
        bench = self._paths.worktrees / _bench_of(session)
        if not self._locks[bench].locked():
            await self._finish_deleting(bench.name, spec)
        await self._finish_deleting(session, spec)
        if folder.is_dir():
            git = self._git(folder, spec.sandbox)
            if not removal.discards and await self._holds_work(session, spec, git):
                return link.Kept(path=str(folder), branch=branch_of(session))
            if self._is_ready(session):  # Or else no agent has been in it.
                ours = await asyncio.to_thread(untracked.untouched, folder)
                theirs = (await untracked.find(git)).difference(ours)
                await asyncio.to_thread(kept_files.move, folder, theirs, kept)
            await self._delete(session, spec)
        return await asyncio.to_thread(kept_files.describe, kept)

    async def _create(self, name: str, spec: link.WorkspaceSpec, start: str | None) -> str:
        """Returns the base: `start`, or else the workspace's."""
        source = self._git(_locate(spec))
        async with self.lock(source):
            base = start or await bases.find(source, spec.base)
            own = self._git(self._paths.worktrees / name, spec.sandbox)
            kind = clones if spec.sandbox else worktrees
            await kind.make(source, own, branch=branch_of(name), base=base)
        return base

    async def _delete(self, name: str, spec: link.WorkspaceSpec) -> None:
        source, kind = self._git(_locate(spec)), clones if spec.sandbox else worktrees
        async with self.lock(source):
            self._paths.worktrees.mkdir(exist_ok=True)
            self._going_mark(name).touch()
            self._ready_mark(name).unlink(missing_ok=True)
            self._given_list(name).unlink(missing_ok=True)
            untracked.forget(self._paths.worktrees / name)
            own = self._git(self._paths.worktrees / name, spec.sandbox)
            await kind.remove(source, own, branch=branch_of(name))
            await source.ask("update-ref", "-d", kept_ref(name))
            self._going_mark(name).unlink()

    async def _holds_work(self, session: str, spec: link.WorkspaceSpec, git: Git) -> bool:
        """Changes that are not committed, or commits that nothing else has."""
        ours = await asyncio.to_thread(untracked.untouched, git.folder)
        given = self.of(session, spec).given if self._is_ready(session) else ()
        kind = clones if spec.sandbox else worktrees
        return await git.is_dirty(besides=given, untouched=ours) or await kind.holds_work(
            self._git(_locate(spec)), git, branch=branch_of(session)
        )

    async def _finish_deleting(self, name: str, spec: link.WorkspaceSpec) -> None:
        if self._going_mark(name).exists():
            await self._delete(name, spec)

    def _is_ready(self, session: str) -> bool:
        return self._ready_mark(session).exists() and (self._paths.worktrees / session).is_dir()

    def _works_in_place(self, session: str, spec: link.WorkspaceSpec) -> bool:
        if not spec.sandbox:
            return not spec.worktrees
        if (self._paths.worktrees / session).is_dir():
            return False
        return self._is_exposed(spec) or not (_locate(spec) / ".git").exists()

    def _is_exposed(self, spec: link.WorkspaceSpec) -> bool:
        source = _locate(spec).resolve()
        # A workspace inside another is hidden from it. A repository that was found may not be.
        around = source, *(source.parents if spec.root else ())
        return any(self._exposed_mark(each).exists() for each in around)

    def _exposed_mark(self, folder: Path) -> Path:
        """A sandboxed agent has had this folder, so the host's git must not trust a .git in it."""
        return self._paths.state_dir / "exposed" / hashlib.sha256(bytes(folder)).hexdigest()[:24]

    def _ready_mark(self, session: str) -> Path:
        """Written last, and holds the name of the base."""
        return self._paths.worktrees / f"{session}.ready"

    def _going_mark(self, name: str) -> Path:
        """Whatever a crash has left of this checkout and its branch is to be deleted."""
        return self._paths.worktrees / f"{name}.going"

    def _given_list(self, session: str) -> Path:
        return self._paths.worktrees / f"{session}.given"

    def _sandbox(self, spec: link.Sandbox | None, home: Path | None = None) -> Sandbox | None:
        if not spec:
            return None
        hidden = tuple(map(Path, spec.hidden))
        ours = self._paths.state_dir, self._paths.socket.parent
        return Sandbox(mounts=spec.mounts, hidden=hidden, ours=ours, home=home)

    def _git(self, folder: Path, sandbox: link.Sandbox | None = None) -> Git:
        """Without the session's home, which its agent may be using."""
        return Git(self.scratch(folder, sandbox))


def kept_ref(session: str) -> str:
    """In the workspace's repository, it keeps what was last collected from a session."""
    return f"refs/crewline/{session}"


def _bench_of(session: str) -> str:
    return hashlib.sha256(session.encode()).hexdigest()[:16]


async def _is_repository(git: Git) -> bool:
    """The top of one, which has a commit."""
    is_top = await git.ask("rev-parse", "--show-prefix") == ""
    return is_top and bool(await git.ask("rev-parse", "--verify", "HEAD"))


async def _require_repository(git: Git, spec: link.WorkspaceSpec) -> None:
    if not await _is_repository(git):
        raise link.Failed("not_a_repository", spec.path)


def _locate(spec: link.WorkspaceSpec) -> Path:
    path = Path(spec.path)
    if spec.create:
        path.mkdir(parents=True, exist_ok=True)
    if spec.root and not path.resolve().is_relative_to(spec.root):
        raise link.Failed("outside_roots", spec.path)
    if not path.is_dir():
        raise link.Failed("workspace_missing", spec.path)
    return path


def _copy(patterns: tuple[str, ...], source: Path, site: Site) -> Iterator[str]:
    for found in (path for pattern in patterns for path in source.glob(pattern)):
        tree = (
            Path(top, name) for top, _, names in os.walk(found, followlinks=True) for name in names
        )
        for file in filter(Path.is_file, (found, *tree)):
            if site.sandbox and site.sandbox.hides(file.resolve(), inside=source):
                continue
            name = file.relative_to(source)
            if (inside := site.relative(str(name))) is None:
                raise link.Failed("outside_roots", str(site.folder / name))
            target = site.folder / inside
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy2(file, target)
            yield str(name)
