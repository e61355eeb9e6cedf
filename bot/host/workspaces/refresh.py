"""Moves a session's checkout to the latest base, for a question, unless it has work of its own."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.host.system import packs
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.workspaces import bases, submodule_update, unsaved
from bot.host.workspaces.setup_step import SETUP_DEADLINE, Shortfall
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

log = logging.getLogger(__name__)

FETCH_DEADLINE = 10.0


def is_due(workspace: Workspace) -> bool:
    """A flow chooses the commits of its own checkouts, and a pull request has its own."""
    return not (workspace.spec.start or workspace.spec.upstream)


async def run(
    workspace: Workspace, site: Site, fetch: Callable[[Git, str | None], Awaitable[bases.Fetch]]
) -> link.NewCheckout | None:
    """Have a question see the latest base. None if there is nothing to tell of that."""
    base, shortfall = workspace.mark("ready").read_text(), Shortfall()
    fetched: bases.Fetch = "failed"
    with suppress(link.Failed, TimeoutError):
        async with asyncio.timeout(FETCH_DEADLINE):
            fetched = await fetch(await workspace.trusted_source(), workspace.spec.base)
    try:
        async with asyncio.timeout(SETUP_DEADLINE):
            base, outcome = await _follow_base(workspace, base)
            if outcome == "moved":
                shortfall = Shortfall(await submodule_update.run(workspace, site))
    except (link.Failed, TimeoutError) as error:
        log.warning("%s did not follow %s: %r", workspace.folder, base, error)
        outcome = "failed"
    if outcome := outcome if fetched == "done" else "failed":
        return shortfall.noted_in(link.NewCheckout(workspace.branch, base, refresh=outcome))
    return None


async def _follow_base(workspace: Workspace, base: str) -> tuple[str, link.Refresh | None]:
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
