"""Keeps remote-tracking branches as they would be if git itself had fetched or pushed."""

from bot.host.system import packs, remotes
from bot.host.system.git import Git
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Upstream
from bot.link.publishing import Published

FORK = "fork"
"""The remote whose branch an upstream appears as, if it is in another repository."""
PUSHED, FETCHED = "update by push", "fetch"
"""Git's reasons in a reflog. `/undo` looks for the first."""


async def name_of(source: Git, upstream: Upstream) -> str:
    return f"{FORK if upstream.url else await remotes.main_of(source)}/{upstream.branch}"


async def move(git: Git, name: str, commit: str, reason: str = FETCHED) -> None:
    await git.without_hooks().ask("update-ref", "-m", reason, f"refs/remotes/{name}", commit)


async def show(
    source: Git, workspace: Workspace, upstream: Upstream, commit: str, reason: str = FETCHED
) -> None:
    """Give a session's checkout the upstream's commit, under each name that it has there."""
    await packs.carry(commit, source, workspace.git)
    await move(workspace.git, await name_of(source, upstream), commit, reason)
    if workspace.spec.sandbox:
        await move(workspace.git, await _alias(source, workspace), commit)


async def note_push(
    source: Git, workspace: Workspace, upstream: Upstream, published: Published, ref: str | None
) -> None:
    """Leave what `git push -u` of this branch of the checkout's would have left."""
    name, commit = await name_of(source, upstream), published.commit
    reason = PUSHED if published.outcome == "pushed" else FETCHED
    if not upstream.url:
        await move(source, name, commit, reason)
    if not ref:
        return
    await show(source, workspace, upstream, commit, reason)
    followed = await _alias(source, workspace) if upstream.url and workspace.spec.sandbox else name
    branch = ref.removeprefix("refs/heads/")
    await workspace.git.without_hooks().ask("branch", f"--set-upstream-to={followed}", branch)


async def _alias(source: Git, workspace: Workspace) -> str:
    """A sandbox's remote also lists the upstream under the name of the session's branch."""
    return f"{await remotes.main_of(source)}/{workspace.branch}"
