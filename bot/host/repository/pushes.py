"""Pushes a session's work for the gateway, merged with whatever others have pushed."""

from dataclasses import dataclass

from bot.host.remote import branches, merging, tracking
from bot.host.remote.branches import Branch
from bot.host.repository import commits
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.workspaces import push_log, worktrees
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed, Upstream
from bot.link.publishing import GitLogin, Published

MAX_ATTEMPTS = 3
"""Someone else may push between our look at the branch and our push."""


@dataclass(frozen=True, slots=True)
class Work:
    commit: str
    """It is in the workspace's repository."""
    ref: str | None = None
    """The branch of the session's checkout that it is the tip of."""


async def publish(
    source: Git,
    workspace: Workspace,
    work: Work,
    upstream: Upstream,
    *,
    login: GitLogin | None = None,
    request: str = "",
) -> Published:
    for _ in range(MAX_ATTEMPTS):
        async with branches.opened(source, workspace, upstream, login) as branch:
            if published := await _attempt(branch, work, request):
                await tracking.note_push(source, workspace, upstream, published, work.ref)
                return published
    raise Failed("git", "git push", "Someone else keeps pushing to the branch.")


async def _attempt(branch: Branch, work: Work, request: str) -> Published | None:
    """None if the branch has moved meanwhile."""
    log, tip = branch.log, branch.tip or ""
    if branch.is_protected:
        raise Failed("protected_branch", branch.name)
    if work.ref and not branch.workspace.spec.sandbox:  # Its agent can push without the host.
        log.ours |= await worktrees.commits_made_in(branch.workspace.git)
    if not (commit := await _to_push(branch, work)):
        return Published("conflict", tip)
    if commit == tip:
        log.work, log.ref = work.commit, work.ref
        return Published("pushed" if request and log.request == request else "up_to_date", tip)
    await _ask_hook(branch, work)
    log.request = request
    verdict = await branch.push(commit, work=work.commit, ref=work.ref)
    if verdict.refusal == branches.STALE:
        return None
    if verdict.refusal:
        raise Failed("git", "git push", f"{verdict.refusal}\n{verdict.messages}")
    return Published("pushed", commit)


async def _ask_hook(branch: Branch, work: Work) -> None:
    """Run a worktree's `pre-push` hook, unless someone else's commits may have brought it."""
    workspace, log = branch.workspace, branch.log
    if work.ref and not workspace.spec.sandbox and log.seen <= log.ours:
        remote = log.url or await remotes.main_of(branch.source)
        before = branch.tip or "0" * len(work.commit)
        update = f"{work.ref} {work.commit} refs/heads/{branch.name} {before}"
        await worktrees.run_pre_push_hook(workspace.git, remote, update)


async def _to_push(branch: Branch, work: Work) -> str | None:
    """The commit that the branch is to have, or None if the work conflicts with it."""
    source, tip = branch.source, branch.tip
    is_there = bool(tip) and await source.holds(tip or "", work.commit)
    if not await push_log.commits(source, work.commit, branch.target.tip):
        if not is_there:
            raise Failed("no_commits")
        return tip
    if not tip or (is_there and not work.ref):
        return tip or work.commit
    if await branch.dropped_return_with(work.commit):
        return None
    if await source.holds(work.commit, tip):
        return work.commit
    is_beside = await _is_beside(branch, work)
    if not (is_beside or await branch.others_lost_by(work.commit)):
        return work.commit
    # From their common ancestor, a merge would bring back what an amend has taken out.
    base = None if is_beside else branch.log.work
    if base and (await source.holds(work.commit, base) or not await source.holds(tip, base)):
        base = None
    return tip if is_there and not base else await _merge(branch, work.commit, tip, base)


async def _is_beside(branch: Branch, work: Work) -> bool:
    """Whether the agent has gone to another branch. Unlike an amend, that replaces nothing."""
    log, workspace = branch.log, branch.workspace
    ref = log.ref or f"refs/heads/{workspace.branch}"
    return work.ref not in (ref, None) and await workspace.git.holds(ref, log.work or ref)


async def _merge(branch: Branch, commit: str, tip: str, base: str | None) -> str | None:
    source = branch.source
    if not (tree := await merging.tree_of(source, commit, tip, base=base)):
        return None
    if tree == await source("rev-parse", f"{tip}^{{tree}}") and await source.holds(tip, commit):
        return tip
    git, message = await commits.able_to_commit(source), f"Merge what was pushed to {branch.name}"
    return await git("commit-tree", "-p", commit, "-p", tip, "-m", message, tree)
