"""The refs that keep fetched commits from git's housekeeping, and let any clone have them."""

import time
from collections.abc import Iterable

from bot.host.system import remotes
from bot.host.system.git import Git
from bot.link.values import Upstream

FOLDER = "refs/crewline/fetched"
MAX_DAYS = 30
"""For those of a session that is never closed, or that was never opened."""


async def keep(source: Git, session: str, commits: Iterable[str]) -> None:
    today = int(time.time() // 86400)
    refs = (await source("for-each-ref", "--format=%(refname)", FOLDER)).split()
    expired = [ref for ref in refs if int(ref.split("/")[3].split("-")[0]) < today - MAX_DAYS]
    await _delete(source, expired)
    for commit in {*commits}:
        if (ref := f"{FOLDER}/{today}-{session}-{commit}") not in refs:
            await source("update-ref", ref, commit)


async def require(source: Git, session: str, upstream: Upstream, commit: str) -> None:
    """Fetch a commit of a branch again, if it was fetched on another machine or long ago."""
    if not await source.ask("rev-parse", "--verify", f"{commit}^{{commit}}"):
        remote = upstream.url or await remotes.main_of(source)
        quietly = "--quiet", "--no-recurse-submodules", "--no-tags", "--no-write-fetch-head"
        await source("fetch", *quietly, "--", remote, f"refs/heads/{upstream.branch}")
    await keep(source, session, [commit])


async def release(source: Git, session: str) -> None:
    refs = await source.ask("for-each-ref", "--format=%(refname)", f"{FOLDER}/*-{session}-*")
    await _delete(source, (refs or "").split())


async def _delete(source: Git, refs: Iterable[str]) -> None:
    for ref in refs:
        await source.ask("update-ref", "-d", ref)
