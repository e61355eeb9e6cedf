"""The commit that a new checkout starts from, and what that leaves out."""

import asyncio
import logging
from collections.abc import Collection

from bot.host.system.git import NOT_INSIDE_SUBMODULES, Git
from bot.link.messages import Failed

log = logging.getLogger(__name__)

FETCH_DEADLINE = 30.0


async def fetch(git: Git, base: str | None) -> bool:
    """Fetch the base's remote, if it has one. Returns False if that failed or hung."""
    if remote := await _remote_of(git, base):
        try:
            async with asyncio.timeout(FETCH_DEADLINE):
                await git("fetch", "--quiet", remote)
        except (Failed, TimeoutError) as error:
            log.warning("%s was not fetched in %s: %r", remote, git.folder, error)
            return False
    return True


async def find(git: Git, base: str | None) -> str:
    """The ref to start from: the remote's version of the base, where a remote has one."""
    remote = await _remote_of(git, base)
    current = await git.ask("symbolic-ref", "--short", "HEAD") or await git("rev-parse", "HEAD")
    default = await git.ask("symbolic-ref", "--short", "refs/remotes/origin/HEAD")
    if default and not await git.ask("rev-parse", "--verify", f"refs/remotes/{default}"):
        default = None  # The remote has renamed it since the clone.
    wanted = base or default or current
    is_remote = await git.ask("rev-parse", "--verify", f"refs/remotes/{remote}/{wanted}")
    return f"{remote}/{wanted}" if is_remote else wanted


async def known(git: Git, base: str) -> str:
    """An older checkout's base, or `HEAD` if that branch has since been deleted."""
    return base if await git.ask("rev-parse", "--verify", base) else "HEAD"


async def lacks_local_work(git: Git, base: str, *, copied: Collection[str]) -> bool:
    """Whether the folder has uncommitted changes or unpushed commits that the base has not."""
    is_remote = await git.ask("rev-parse", "--verify", f"refs/remotes/{base}")
    ours = "HEAD", *([f"refs/heads/{base.partition('/')[2]}"] if is_remote else [])
    known = base, "--remotes"
    unpushed = await git("rev-list", "-1", "--ignore-missing", *ours, "--not", *known, "--")
    return bool(unpushed) or await git.is_dirty(NOT_INSIDE_SUBMODULES, besides=copied)


async def _remote_of(git: Git, base: str | None) -> str | None:
    remotes = (await git("remote")).split()
    named = next((name for name in remotes if base and base.startswith(f"{name}/")), None)
    return named or ("origin" if "origin" in remotes else None)
