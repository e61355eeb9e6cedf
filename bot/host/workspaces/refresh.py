"""Moves a session's checkout to the latest base, for a question, unless it has work of its own."""

from bot.host.system import packs
from bot.host.system.git import Git
from bot.host.workspaces import bases, unsaved
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

FETCH_DEADLINE = 10.0


async def follow_base(workspace: Workspace, base: str) -> tuple[str, link.Refresh | None]:
    """Bring in the base as it was last fetched. Raises `Failed`.

    Returns the base, which is another if the remote has a new default branch, and None if nothing
    is new.
    """
    source, git = await workspace.trusted_source(), workspace.git.without_hooks()
    earlier, base = base, await bases.successor(source, base, workspace.spec.base)
    latest = await source("rev-parse", "--verify", f"{base}^{{commit}}")
    head = await git("rev-parse", "--verify", "HEAD")
    if head == latest and base == earlier:
        return base, None
    if workspace.spec.sandbox:
        await packs.carry(latest, source, git)
        if ref := await source("rev-parse", "--symbolic-full-name", base):
            await git("update-ref", ref, latest)
    if await git.holds(head, latest) and not await _was_on(git, earlier, head):
        return base, None
    if await _has_work(workspace, git, (earlier, base), head):
        return base, "behind"
    carefully = "--quiet", "--no-overwrite-ignore", "--no-recurse-submodules"
    await git("checkout", *carefully, "-B", workspace.branch, latest)
    workspace.mark("ready").write_text(base)
    return base, "moved"


async def _was_on(git: Git, base: str, commit: str) -> bool:
    """Whether the base has held a commit, if only before a forced push."""
    is_held = await git.holds(base, commit)
    return is_held or await git.ask("merge-base", "--fork-point", base, commit) == commit


async def _has_work(workspace: Workspace, git: Git, names: tuple[str, str], head: str) -> bool:
    is_on_branch = await git.ask("symbolic-ref", "HEAD") == f"refs/heads/{workspace.branch}"
    if not (is_on_branch and any([await _was_on(git, base, head) for base in {*names}])):
        return True
    return await unsaved.has_changes(workspace)
