"""Names the causes for which git cannot serve a workspace at all."""

import re

from bot.host.system.git import Git
from bot.link.messages import Failed

OLDEST = "2.31"

_DISTRUSTED = re.compile(r"git config --global --add safe\.directory (.+)")
"""Git prints this command in every language."""


class _Version:
    is_recent = False
    """Once git is known to be recent enough, it is not asked again."""


def too_old(output: str) -> str | None:
    """The version that `git version` has printed, if that is older than we need."""
    if not (found := re.search(r"\d+\.\d+(\.\d+)?", output)):
        return None
    has, needs = ([*map(int, version.split("."))] for version in (found[0], OLDEST))
    return found[0] if has < needs else None


def remedy_for_ownership(errors: str) -> str | None:
    """The command that trusts a repository, if git has refused it as another user's."""
    return found[0] if (found := _DISTRUSTED.search(errors)) else None


async def require(git: Git) -> None:
    """Raise `Failed` if git is too old, or refuses the folder's repository as another user's."""
    await require_recent(git)
    await require_owned(git)


async def require_recent(git: Git) -> None:
    if not _Version.is_recent:
        if version := too_old(await git("version")):
            raise Failed("git_too_old", version)
        _Version.is_recent = True


async def require_owned(git: Git) -> None:
    try:
        await git("rev-parse", "--git-dir")
    except Failed as error:
        if remedy := remedy_for_ownership(error.failure.output):
            raise Failed("dubious_ownership", str(git.folder), remedy) from None
