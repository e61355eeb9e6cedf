"""Brings the work in a session's checkout to the workspace's repository, for a push."""

from bot.host.remote.branches import upstream_of
from bot.host.repository import conflicts
from bot.host.repository.leftovers import Leftovers
from bot.host.repository.pushes import Work
from bot.host.system.git import Git
from bot.host.system.packs import OBJECT_ID
from bot.host.workspaces import intake, submodules, worktrees
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import MAX_NAMED, Failed


async def take(source: Git, workspace: Workspace) -> Work:
    """The checkout's committed work. Only objects leave a clone."""
    checkout = workspace.checkout()
    git, branch, base = checkout.git.without_hooks(), checkout.branch, checkout.base
    if not (branch and base):
        raise Failed("not_a_repository", str(git.folder))
    ref = await _ref_with_work(git, workspace, base)
    commit = await git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git rev-parse", commit[:200])
    await intake.take(commit, git, source, session=workspace.session, base=base)
    return Work(commit, ref)


async def complete(source: Git, workspace: Workspace, message: str | None) -> Work:
    """The work, if it is fit to push. With a `message`, what is left is committed first."""
    checkout = workspace.checkout()
    if checkout.branch and message is not None:
        await conflicts.require_none(checkout.git.without_hooks())
        await (await Leftovers.of(checkout)).commit(message)
    work = await take(source, workspace)
    if unpushed := await submodules.unpushed(checkout.git, work.commit):
        raise Failed("submodule_unpushed", ", ".join(unpushed[:MAX_NAMED]))
    return work


async def _ref_with_work(git: Git, workspace: Workspace, base: str) -> str:
    """The session's branch, or wherever else the agent has gone and committed."""
    own = f"refs/heads/{workspace.branch}"
    current = await git.ask("symbolic-ref", "--quiet", "HEAD") or "HEAD"
    if current == own or (current == "HEAD" and not await git.holds(current, own)):
        return own
    pushed = (f"--exclude=*/{name}" for name in (workspace.branch, upstream_of(workspace).branch))
    elsewhere = base, own, *pushed, "--remotes"
    news = (await git("rev-list", "--ignore-missing", "HEAD", "--not", *elsewhere, "--")).split()
    # A worktree can also switch to a branch of the user's, with commits that are not to be pushed.
    is_own = workspace.spec.sandbox or {*news} <= await worktrees.commits_made_in(git)
    return current if news and is_own else own
