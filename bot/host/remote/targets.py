"""The branch that a session's pull request is for, as its remote has it now."""

from dataclasses import dataclass

from bot.host.remote import origin
from bot.host.system import remotes
from bot.host.system.git import Git
from bot.host.workspaces.workspace import Workspace
from bot.link.publishing import GitLogin


@dataclass(frozen=True, slots=True)
class Target:
    branch: str | None
    tip: str | None
    """Its commit, which has been fetched. None if the remote lacks the branch."""


async def base_of(source: Git, workspace: Workspace) -> tuple[str, str | None]:
    """The remote of the session's base, and the base's name there."""
    spec, known = workspace.spec, await remotes.of(source)
    is_own = workspace.is_ready and not spec.start
    base = workspace.mark("ready").read_text() if is_own else spec.base
    return known.split(base) if base else (known.main, None)


async def find(
    source: Git, workspace: Workspace, chosen: str | None, login: GitLogin | None = None
) -> Target:
    """The `chosen` branch, or else the base, or what the remote has renamed that to."""
    name, base = await base_of(source, workspace)
    branch = chosen or base
    async with origin.reach(source, name, login) as remote:
        listing = await remote.list_refs("HEAD", ref := f"refs/heads/{branch or 'HEAD'}")
        if not (ref in listing.refs or chosen or workspace.spec.base) and listing.head:
            ref, branch = "HEAD", listing.head.removeprefix("refs/heads/")
        tip = listing.refs.get(ref)
        await remote.fetch([tip] if tip else [])
    return Target(branch, tip)
