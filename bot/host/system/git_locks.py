"""Removes the lock files that a killed git has left.

Git never removes another's lock, so one that a power cut or the OOM killer has left would fail
every later command, and people in a chat cannot remove it.
"""

import asyncio
import contextlib
import logging
import re
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

import psutil

from bot.host.system.symlinks import real
from bot.link.messages import Failed

log = logging.getLogger(__name__)

MIN_AGE = 5.0
"""Seconds. It allows for programs that lock for a moment and are not git, such as an editor."""
CLOCK_SLACK = 2.0
"""Seconds by which the time at which a process began may be off."""

_SURVEY = """
common=$(git rev-parse --path-format=absolute --git-common-dir) &&
git worktree list --porcelain &&
find "$common" -path "$common/objects" -prune -o -name '*.lock' -type f -print
"""
_COMPLAINT = re.compile(r"\block\b")
_WORKTREE = re.compile(r"^worktree (.+)", re.MULTILINE)
_LOCK = re.compile(r"^/.+\.lock$", re.MULTILINE)


async def remove_abandoned(
    errors: str, top: Path, run: Callable[[Sequence[str]], Awaitable[str]]
) -> bool:
    """Remove the locks that git has complained of, if nobody can hold them. False for none.

    They are found and removed by `run`, where git runs, since an agent can make git name any file.
    """
    if not _COMPLAINT.search(errors):
        return False
    with contextlib.suppress(Failed):
        survey = await run(("/bin/sh", "-c", _SURVEY))
        worktrees = [real(top), *map(Path, _WORKTREE.findall(survey))]
        # Git does not name the lock of its configuration.
        named = [it for it in _LOCK.findall(survey) if it in errors or it.endswith("/config.lock")]
        if locks := await asyncio.to_thread(list, _abandoned(named, worktrees)):
            log.warning("Removing what a killed git has left: %s", ", ".join(locks))
            await run(("rm", "-f", "--", *locks))
            return True
    return False


def _abandoned(locks: Iterable[str], worktrees: Collection[Path]) -> Iterator[str]:
    """Those that are older than every git that runs in the repository."""
    starts = (began - CLOCK_SLACK for began in _starts_of_gits(worktrees))
    before = min((time.time() - MIN_AGE, *starts))
    for lock in locks:
        with contextlib.suppress(OSError):
            if Path(lock).lstat().st_mtime < before:
                yield lock


def _starts_of_gits(worktrees: Collection[Path]) -> Iterator[float]:
    """A git whose folder we may not see counts too."""
    for process in psutil.process_iter(("name", "cwd", "create_time", "status")):
        name, folder = process.info["name"], process.info["cwd"]
        is_git = name == "git" and process.info["status"] != psutil.STATUS_ZOMBIE
        if is_git and (not folder or any(map(Path(folder).is_relative_to, worktrees))):
            yield process.info["create_time"] or 0
