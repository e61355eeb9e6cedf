"""Makes and removes sessions' own checkouts. Whatever a crash left half done is finished first."""

import asyncio
import hashlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec import structs

from bot.host.system import packs
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.host.workspaces import (
    bases,
    clones,
    conversion,
    fetched,
    forks,
    kept_files,
    large_files,
    moves,
    push_log,
    refresh,
    seeds,
    setup_step,
    teammates,
    unsaved,
    untracked,
    worktrees,
)
from bot.host.workspaces.setup_step import SETUP_DEADLINE, Shortfall
from bot.host.workspaces.spares import Spares
from bot.host.workspaces.workspace import Workspace, kept_ref
from bot.link import messages as link


class Checkouts:
    def __init__(self) -> None:
        # Git's own locks fail at once where these wait.
        self.locks: dict[Path, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.spares = Spares(self.locks)
        self._fetch_failed_at: dict[Path, float] = {}
        self._changing = WeakValueDictionary[str, asyncio.Lock]()

    async def current(self, workspace: Workspace) -> Workspace:
        """The workspace to act on. A worktree whose session is to be confined becomes a clone."""
        if not moves.is_due(workspace):
            return moves.as_it_is(workspace)
        async with self._lock_of(workspace):
            if not (moves.is_due(workspace) and workspace.spec.moves_from == "worktree"):
                return workspace
            if workspace.is_ready:
                source, base = workspace.source(), workspace.mark("ready").read_text()
                async with self.locks[source.folder]:
                    await conversion.convert(
                        source.without_hooks(), workspace.folder, branch=workspace.branch, base=base
                    )
                await moves.withdraw_secrets(workspace)
                workspace.mark("confined").touch()
            elif conversion.is_worktree(workspace.folder) or workspace.mark("going").exists():
                await self.spares.drop(workspace.paths, workspace.session)
                await self._delete(moves.as_it_was(workspace))  # No agent has been in it.
        return workspace

    async def prepare(self, workspace: Workspace, turn: Turn) -> Site:
        """Return where a turn runs, after making the session's checkout if it needs one."""
        if workspace.is_used_in_place():
            await self.spares.make_way(workspace.paths, workspace.session)
            if workspace.spec.sandbox:  # The folder is searched for repositories.
                return await asyncio.to_thread(workspace.open_for_agent)
            return workspace.open_for_agent()
        site = workspace.open_for_agent()
        if not workspace.is_ready:
            how = "git clone" if site.sandbox else "git worktree add"
            turn.begin_step("worktree", f"{how} {workspace.branch}")
            turn.checkout = await self.make(workspace, site)
            site = workspace.open_for_agent()
            turn.end_step("worktree", "done")
        elif (
            turn.start.permissions == "read" and refresh.is_due(workspace) and not turn.is_planning
        ):
            turn.checkout = await refresh.run(workspace, site, self.fetch)
        await teammates.show(workspace, turn.start.teammates)
        return site

    async def make(self, workspace: Workspace, site: Site | None = None) -> link.NewCheckout | None:
        """Give a session its own checkout, unless it has one."""
        async with self._lock_of(workspace):
            return None if workspace.is_ready else await self._make(workspace, site)

    async def _make(self, workspace: Workspace, site: Site | None) -> link.NewCheckout:
        workspace.mark("ready").unlink(missing_ok=True)  # It may have outlived its folder.
        push_log.forget(workspace)
        await self._finish_deleting(workspace)
        site, spec = site or workspace.site_in_checkout(), workspace.spec
        if spec.moves_from:
            workspace.paths.worktrees.mkdir(exist_ok=True)
            workspace.mark("confined").touch()
        original = spec.fork_of and replace(workspace, session=spec.fork_of)
        try:
            with self.spares.opening(workspace.session):
                async with asyncio.timeout(SETUP_DEADLINE):
                    # An original whose checkout is gone had nothing but merged work in it.
                    if original and original.is_ready:
                        base = original.mark("ready").read_text()
                        lacks = await self._fork(workspace, site, original)
                        made = link.NewCheckout(workspace.branch, original.branch, is_fork=True)
                    elif moves.leaves_folder(workspace):
                        base, lacks = await self._copy_folder(workspace, site)
                        made = link.NewCheckout(workspace.branch, base, is_fork=True)
                    elif commit := await _left_by_worktree(workspace):
                        base = await bases.find(await workspace.trusted_source(), spec.base)
                        await self._clone(workspace, base, at=commit)
                        lacks = await setup_step.run_with_changes(
                            workspace, site, set(), workspace.folder
                        )
                        made = link.NewCheckout(workspace.branch, base)
                    elif spec.upstream and (commit := spec.upstream.start):
                        made, base, lacks = await self._continue(
                            workspace, site, spec.upstream, commit
                        )
                    else:
                        made, base, lacks = await self._branch_off(workspace, site)
        except TimeoutError:
            raise link.Failed("setup", spec.setup or "git worktree add", "timed out") from None
        workspace.mark("ready").write_text(base)
        return lacks.noted_in(made)

    async def fetch(self, source: Git, base: str | None) -> bases.Fetch:
        """Fetch the base's remote.

        A fetch that failed while the caller waited for the repository's lock is not tried again,
        or each session in line would wait out the deadlines of all before it.
        """
        asked_at = time.monotonic()
        async with self.locks[source.folder]:
            if self._fetch_failed_at.get(source.folder, asked_at) > asked_at:
                return "failed"
            if (state := await bases.fetch(source, base)) == "failed":
                self._fetch_failed_at[source.folder] = time.monotonic()
            return state

    @asynccontextmanager
    async def temporary(self, workspace: Workspace) -> AsyncIterator[Workspace]:
        """Make a second checkout, in which no agent works, for as long as the block lasts."""
        second = _second_of(workspace)
        async with self.locks[second.folder]:
            await self._delete(second)
            try:
                second.mark("going").touch()
                await self._create(second, second.spec.start)
                yield second
            finally:
                await self._delete(second)

    async def remove(
        self, workspace: Workspace, request: str, *, discards: bool
    ) -> link.Kept | link.KeptFiles | None:
        """Remove a session's checkout and branch, unless that would lose work that is wanted.

        Its untracked files go to a folder that is named for the request, so that a repeat after a
        crash carries on there, and still tells of them.
        """
        folder, kept = workspace.folder, workspace.paths.kept / request
        if not self.locks[(second := _second_of(workspace)).folder].locked():
            await self._finish_deleting(second)
        await self.spares.drop(workspace.paths, workspace.session)
        await self._finish_deleting(workspace)
        if folder.is_dir():
            discards |= moves.leaves_folder(workspace)  # Half a copy of what is still there.
            if await unsaved.is_in(workspace, discards=discards):
                return link.Kept(path=str(folder), branch=workspace.branch)
            if workspace.is_ready:  # Or else no agent has been in it.
                ours = await asyncio.to_thread(untracked.untouched, folder)
                theirs = (await untracked.find(workspace.git)).difference(ours)
                await asyncio.to_thread(kept_files.move, folder, theirs, kept)
            await self._delete(workspace)
        push_log.forget(workspace)
        with suppress(link.Failed):  # The workspace may be gone.
            await fetched.release(await workspace.trusted_source(), workspace.session)
        return await asyncio.to_thread(kept_files.describe, kept)

    async def _branch_off(
        self, workspace: Workspace, site: Site
    ) -> tuple[link.NewCheckout, str, Shortfall]:
        """Make a checkout from the base. Returns its description, its base and what it lacks."""
        spec, branch, source = workspace.spec, workspace.branch, workspace.source()
        await workspace.trusted_source()
        try:
            async with asyncio.TaskGroup() as tasks:
                taking = tasks.create_task(self.spares.take(workspace))
                news = "done" if spec.start else await self.fetch(source, spec.base)
                base = spec.start or await bases.find(source, spec.base)
        except* link.Failed as errors:
            raise errors.exceptions[0] from None
        state = await spare.begin(base) if (spare := taking.result()) else "unfit"
        if state == "unfit":
            await self._finish_deleting(workspace)
            if await self._create(workspace, base) and not setup_step.is_needed(workspace):
                state = "untouched"
        lacks = Shortfall()
        if state != "untouched":
            lacks = await setup_step.run(workspace, site)
            await setup_step.record(workspace, besides=set())
        shown = base[:8] if spec.start else base
        made = link.NewCheckout(
            branch, shown, is_fetch_failed=news == "failed", is_base_gone=news == "base_gone"
        )
        return made, base, lacks

    async def _continue(
        self, workspace: Workspace, site: Site, upstream: link.Upstream, commit: str
    ) -> tuple[link.NewCheckout, str, Shortfall]:
        """Make a checkout at a commit of someone else's branch. Its base is that one's target."""
        source, target = await workspace.trusted_source(), upstream.target or workspace.spec.base
        await self.fetch(source, target)
        await fetched.require(source, workspace.session, upstream, commit)
        base = await bases.known(source, await bases.find(source, target))
        if workspace.spec.sandbox:
            await self._clone(workspace, base, at=commit)
        else:
            await self._create(workspace, commit)
        async with push_log.opened(workspace, upstream) as pushes:
            pushes.seen.update(await push_log.commits(source, commit, base))
        lacks = await setup_step.run_with_changes(workspace, site, set(), workspace.folder)
        return link.NewCheckout(workspace.branch, upstream.branch), base, lacks

    async def _fork(self, workspace: Workspace, site: Site, original: Workspace) -> Shortfall:
        """Make a copy of another session's checkout."""
        async with self._lock_of(original):  # It must not move into the sandbox meanwhile.
            theirs = (moves.as_it_was(original) if moves.is_due(original) else original).git
            ours, commit = workspace.git.without_hooks(), await forks.commit_of(theirs)
            if not workspace.spec.sandbox:
                await self._create(workspace, commit)
            else:
                await self._clone(workspace, original.mark("ready").read_text())
                await packs.carry(commit, theirs, ours)
                await ours("reset", "--quiet", "--hard", commit)
                await asyncio.to_thread(large_files.copy, original.folder, workspace.folder)
            names = await forks.changes_in(theirs, since=await forks.commit_of(ours))
            if ours.site.sandbox and not theirs.site.sandbox:
                names -= await moves.secrets_among(names, workspace)
        lacks = await setup_step.run_with_changes(
            workspace, site, names, original.folder, theirs.without_hooks()
        )
        await asyncio.to_thread(untracked.hand_down, original.folder, workspace.folder, names)
        return lacks

    async def _copy_folder(self, workspace: Workspace, site: Site) -> tuple[str, Shortfall]:
        """Make a clone with the state of the workspace's own folder. Returns the base first."""
        source = await workspace.trusted_source()
        base, commit = await bases.find(source, workspace.spec.base), await forks.commit_of(source)
        await self._clone(workspace, base, at=commit)
        assert site.sandbox
        names = await forks.changes_for(site.sandbox, source, workspace.subfolder, since=commit)
        return base, await setup_step.run_with_changes(workspace, site, names, source.folder)

    async def _clone(self, workspace: Workspace, base: str, at: str | None = None) -> None:
        """Make a new clone that has the base, in place of whatever a crash has left."""
        await self.spares.make_way(workspace.paths, workspace.session)
        await clones.clear(workspace.folder)
        seed = await seeds.read(source := workspace.source(), await bases.known(source, base))
        seed = structs.replace(seed, start=at or seed.start)
        await clones.grow(source, workspace.git, seed, branch=workspace.branch)

    def _lock_of(self, workspace: Workspace) -> asyncio.Lock:
        """The lock that is held while a session's checkout is made or converted."""
        return self._changing.setdefault(workspace.session, asyncio.Lock())

    async def _create(self, workspace: Workspace, start: str | None) -> bool:
        """Make the worktree or the clone, from `start` or else from the workspace's base.

        Returns whether it is known to hold the commit and nothing else.
        """
        await self.spares.make_way(workspace.paths, workspace.session)
        source, git, branch = workspace.source(), workspace.git, workspace.branch
        base = start or await bases.find(source, workspace.spec.base)
        if workspace.spec.sandbox:  # A clone only reads its source, so nobody need wait for it.
            return await clones.make(source, git, branch=branch, base=base)
        async with self.locks[source.folder]:
            await worktrees.make(source, git, branch=branch, base=base)
        return False  # Its hook has yet to run.

    async def _delete(self, workspace: Workspace) -> None:
        source, kind = workspace.source(), clones if workspace.spec.sandbox else worktrees
        async with self.locks[source.folder]:
            workspace.paths.worktrees.mkdir(exist_ok=True)
            workspace.mark("going").touch()
            workspace.mark("ready").unlink(missing_ok=True)
            workspace.mark("given").unlink(missing_ok=True)
            workspace.mark("turns").unlink(missing_ok=True)
            untracked.forget(workspace.folder)
            await kind.remove(source, workspace.git, branch=workspace.branch)
            await source.ask("update-ref", "-d", kept_ref(workspace.session))
            if workspace.mark("confined").exists():
                await source.ask("branch", "-d", workspace.branch)  # Its worktree's, if merged.
                workspace.mark("confined").unlink()
            workspace.mark("going").unlink()

    async def _finish_deleting(self, workspace: Workspace) -> None:
        if workspace.mark("going").exists():
            await self._delete(workspace)


async def _left_by_worktree(workspace: Workspace) -> str | None:
    """The last commit of a session that is to be confined, if it has a branch but no worktree."""
    if workspace.spec.moves_from != "worktree":
        return None
    return await workspace.source().ask("rev-parse", "--verify", f"refs/heads/{workspace.branch}")


def _second_of(workspace: Workspace) -> Workspace:
    return replace(workspace, session=hashlib.sha256(workspace.session.encode()).hexdigest()[:16])
