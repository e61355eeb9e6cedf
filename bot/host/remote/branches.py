"""The remote's branch that a session pushes to, and the rules that hold for every push."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass

from bot.host.remote import origin, targets
from bot.host.remote.origin import Remote, Verdict
from bot.host.remote.targets import Target
from bot.host.system.git import Git
from bot.host.workspaces import push_log
from bot.host.workspaces.bases import FETCH_DEADLINE
from bot.host.workspaces.push_log import PushLog
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed, Upstream
from bot.link.publishing import GitLogin

STALE = "[rejected] (stale info)"
"""Git's refusal of a push whose lease is no longer where the branch is."""


@dataclass(frozen=True, slots=True)
class Branch:
    source: Git
    workspace: Workspace
    remote: Remote
    log: PushLog
    target: Target
    is_protected: bool
    """It is the base, the target or the remote's default branch."""

    @property
    def name(self) -> str:
        return self.log.branch

    @property
    def tip(self) -> str | None:
        return self.log.tip

    async def others_lost_by(self, commit: str) -> bool:
        """Whether the branch has a commit that someone else pushed, and that this one lacks."""
        if not self.tip:
            return False
        lost = await self._commits(self.tip, commit)
        return len(lost) == push_log.MAX_COMMITS or not lost <= self.log.ours

    async def dropped_return_with(self, commit: str) -> bool:
        """Whether a commit would bring back one that someone's forced push has dropped."""
        return bool(self.tip and self.log.seen & await self._commits(commit, self.tip))

    async def push(self, commit: str, *, work: str, ref: str | None = None) -> Verdict:
        """Push a commit that is, or has merged, the session's `work`. The tip is the lease."""
        if self.is_protected:
            raise Failed("protected_branch", self.name)
        log, new = self.log, await self._commits(commit, self.tip)
        await self.remote.upload_large_files(self.workspace, work)
        log.ours |= new - log.seen  # Before the push, since its answer may be lost.
        log.seen -= await self._commits(self.tip, commit) if self.tip else set()
        await push_log.save(self.workspace, log)
        there = f"refs/heads/{self.name}"
        verdict = await self.remote.push(self.workspace, commit, there, lease=self.tip or "")
        if verdict.refusal and await self._is_at(there, commit):
            verdict = Verdict(None)  # Only the answer was lost.
        if not verdict.refusal:
            log.tip, log.work, log.ref = commit, work, ref
            log.seen |= new
        return verdict

    async def _is_at(self, ref: str, commit: str) -> bool:
        with contextlib.suppress(Failed):
            return (await self.remote.list_refs(ref)).refs.get(ref) == commit
        return False

    async def _commits(self, tip: str, known: str | None) -> set[str]:
        return {*await push_log.commits(self.source, tip, known, self.target.tip)}


def upstream_of(workspace: Workspace) -> Upstream:
    """A session without an upstream pushes its branch under that branch's own name."""
    return workspace.spec.upstream or Upstream(workspace.branch, None)


async def look_at(source: Git, workspace: Workspace, login: GitLogin | None = None) -> str | None:
    """Note what the session's upstream holds now. Returns its commit, if that can be had."""
    with contextlib.suppress(Failed, TimeoutError):
        looking = opened(source, workspace, upstream_of(workspace), login)
        async with asyncio.timeout(FETCH_DEADLINE), looking as branch:
            return branch.tip
    return None


@contextlib.asynccontextmanager
async def opened(
    source: Git, workspace: Workspace, upstream: Upstream, login: GitLogin | None = None
) -> AsyncIterator[Branch]:
    """The branch as it is now, with its commits fetched, for one caller at a time."""
    await source("check-ref-format", ref := f"refs/heads/{upstream.branch}")
    name = upstream.url or await origin.name_for_pushes(source)
    async with (
        push_log.opened(workspace, upstream) as log,
        origin.reach(source, name, login) as remote,
    ):
        target = await targets.find(source, workspace, upstream.target, login)
        listing = await remote.list_refs("HEAD", ref)
        if tip := listing.refs.get(ref):
            await remote.fetch([tip])
            log.seen.update(await push_log.commits(source, tip, target.tip))
        log.tip = tip
        _, base = await targets.base_of(source, workspace)
        is_protected = upstream.branch in (target.branch, base) or ref == listing.head
        yield Branch(source, workspace, remote, log, target, is_protected)
