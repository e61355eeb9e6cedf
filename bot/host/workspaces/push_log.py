"""What the host remembers of the branch that a session pushes to, in a file beside its checkout.

Git cannot tell who pushed a commit, nor which commits a forced push has dropped.
"""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec import Struct, field

from bot.base import disk
from bot.base.codec import decode, encode
from bot.host.system.git import Git
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Upstream

MAX_COMMITS = 5000
"""The newest commits of a branch that are remembered. Older ones count as somebody else's."""

_locks = WeakValueDictionary[str, asyncio.Lock]()


class PushLog(Struct):
    branch: str
    url: str | None
    tip: str | None = None
    """Where the branch was when the host last asked the remote."""
    seen: set[str] = field(default_factory=set)
    """The commits that have been on the branch, except those that we have replaced."""
    ours: set[str] = field(default_factory=set)
    """The commits that were new to the branch when we set out to push them."""
    work: str | None = None
    """The session's commit that was last pushed, perhaps inside a merge."""
    ref: str | None = None
    """The checkout's branch that had that commit, if it is known."""
    request: str = ""
    """The last request that set out to push."""


@contextlib.asynccontextmanager
async def opened(workspace: Workspace, upstream: Upstream) -> AsyncIterator[PushLog]:
    """The log, for one caller at a time. It is saved at the end."""
    async with _locks.setdefault(workspace.session, asyncio.Lock()):
        log = read(workspace, upstream)
        try:
            yield log
        finally:
            await save(workspace, log)


def read(workspace: Workspace, upstream: Upstream) -> PushLog:
    with contextlib.suppress(FileNotFoundError):
        log = decode(_file_of(workspace).read_bytes(), PushLog)
        if (log.branch, log.url) == (upstream.branch, upstream.url):
            return log
    return PushLog(upstream.branch, upstream.url)


async def save(workspace: Workspace, log: PushLog) -> None:
    await asyncio.to_thread(_write, _file_of(workspace), encode(log))


def forget(workspace: Workspace) -> None:
    _file_of(workspace).unlink(missing_ok=True)


async def commits(git: Git, tip: str, *known: str | None) -> list[str]:
    """The commits that `tip` has and none of `known` has, newest first."""
    limits = f"--max-count={MAX_COMMITS}", "--topo-order"
    return (await git("rev-list", *limits, tip, "--not", *filter(None, known), "--")).split()


def _file_of(workspace: Workspace) -> Path:
    return workspace.folder.with_suffix(".pushes")


def _write(file: Path, data: bytes) -> None:
    file.parent.mkdir(exist_ok=True)
    (draft := file.with_suffix(".pushing")).write_bytes(data)
    disk.sync(draft)
    draft.replace(file)
