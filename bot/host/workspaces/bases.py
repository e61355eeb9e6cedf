"""The commit that a new checkout starts from, and what that leaves out."""

import asyncio
import logging
from collections.abc import Collection
from typing import Literal

from bot.base.tasks import both
from bot.host.system import remotes
from bot.host.system.git import NOT_INSIDE_SUBMODULES, Git
from bot.host.system.remotes import Listing
from bot.link.messages import Failed

log = logging.getLogger(__name__)

FETCH_DEADLINE = 30.0

_FETCH = "fetch", "--quiet", "--no-recurse-submodules"

Fetch = Literal["done", "failed", "base_gone"]
"""Unless it is done, the base is as it was last seen on the remote."""


async def fetch(git: Git, base: str | None) -> Fetch:
    """Fetch the base's remote, if it has one. Without a base, ask it for its default branch."""
    known = await remotes.of(git)
    remote, branch = known.split(base or "HEAD")
    if remote not in known.names:
        return "done"
    try:
        async with asyncio.timeout(FETCH_DEADLINE):
            return await _fetch(git, remote, branch)
    except (Failed, TimeoutError) as error:
        log.warning("%s was not fetched in %s: %r", remote, git.folder, error)
        return "failed"


async def find(git: Git, base: str | None) -> str:
    """The ref to start from: the remote's version of the base, where a remote has one."""
    remote, _ = (await remotes.of(git)).split(base or "HEAD")
    wanted = base or await _default(git, remote) or await _current(git)
    return f"{remote}/{wanted}" if await _is_tracked(git, f"{remote}/{wanted}") else wanted


async def successor(git: Git, base: str, configured: str | None) -> str:
    """An older checkout's base, or the remote's default branch if it was to start from that."""
    return await find(git, None) if not configured and await _is_tracked(git, base) else base


async def known(git: Git, base: str) -> str:
    """An older checkout's base, or `HEAD` if that branch has since been deleted."""
    return base if await git.ask("rev-parse", "--verify", base) else "HEAD"


async def lacks_local_work(git: Git, base: str, *, copied: Collection[str]) -> bool:
    """Whether the folder has uncommitted changes or unpushed commits that the base has not."""
    is_remote = await _is_tracked(git, base)
    ours = "HEAD", *([f"refs/heads/{base.partition('/')[2]}"] if is_remote else [])
    known = base, "--remotes"
    unpushed = await git("rev-list", "-1", "--ignore-missing", *ours, "--not", *known, "--")
    return bool(unpushed) or await git.is_dirty(NOT_INSIDE_SUBMODULES, besides=copied)


async def _fetch(git: Git, remote: str, branch: str) -> Fetch:
    """A fetch alone would learn neither of a new default branch, nor that a branch is gone."""
    tracking, fetching = f"refs/remotes/{remote}", (*_FETCH, remote)
    asking = "ls-remote", "--symref", remote, "HEAD", f"refs/heads/{branch}"
    refspecs = await git.ask("config", "--get-all", f"remote.{remote}.fetch") or ""
    if gets_all := f"refs/heads/*:{tracking}/*" in refspecs:
        output, _ = await both(git(*asking), git(*fetching))
    else:  # The clone is shallow, bare, or of a single branch.
        output = await git(*asking)
    listing = Listing.parse(output)
    if branch != "HEAD" and f"refs/heads/{branch}" not in listing.refs:
        if await _is_tracked(git, f"{remote}/{branch}"):
            return "base_gone"
        if not gets_all:  # The base may be a tag.
            await git(*fetching)
        return "done"
    if not (ref := listing.head if branch == "HEAD" else f"refs/heads/{branch}"):
        return "done"
    ours = ref.replace("refs/heads", tracking, 1)
    if not gets_all:
        await git(*fetching, "--refmap=", f"+{ref}:{ours}")
    if branch == "HEAD":
        await git("symbolic-ref", f"{tracking}/HEAD", ours)
    return "done"


async def _default(git: Git, remote: str) -> str | None:
    """The remote's default branch, as it was last seen."""
    ref = await git.ask("rev-parse", "--symbolic-full-name", f"refs/remotes/{remote}/HEAD", "--")
    return ref and ref.partition("\n")[0].removeprefix("refs/remotes/")


async def _current(git: Git) -> str:
    return await git.ask("symbolic-ref", "--short", "HEAD") or await git("rev-parse", "HEAD")


async def _is_tracked(git: Git, name: str) -> bool:
    return bool(await git.ask("rev-parse", "--verify", f"refs/remotes/{name}"))
