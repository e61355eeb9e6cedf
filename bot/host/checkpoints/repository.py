"""What checkpoints ask of the workspace's own repository, which they never write to.

Each command runs in the session's sandbox, and none of them runs a hook, a filter or a fetch.
"""

import os
from dataclasses import replace

from msgspec import Struct

from bot.host.system.git import Git
from bot.host.system.site import Site

IGNORED = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


class Head(Struct, frozen=True):
    commit: str = ""
    remotes: frozenset[str] = frozenset()
    """The remote branches that are at this commit."""


def git_at(site: Site) -> Git:
    return Git(site, _OFFLINE).without_hooks()


def ignored_among(listing: str) -> set[bytes]:
    """The names that a rule matches. Git also lists a folder that merely has nothing else in it."""
    names = {name.removesuffix(b"/") for name in os.fsencode(listing).split(b"\0")[:-1]}
    return names - {name.rpartition(b"/")[0] for name in names}


async def ignored(git: Git, inside: bytes) -> set[bytes] | None:
    """What git ignores in a folder. None if that is in no repository, or is itself ignored."""
    there = replace(git, options=(*git.options, "-C", f"./{os.fsdecode(inside)}"))
    listing = await there.ask(*IGNORED)
    return None if listing in (None, "./\0") else ignored_among(listing or "")


async def committed(git: Git) -> dict[bytes, str]:
    """The id of each file's content in the last commit."""
    listing = os.fsencode(await git.ask("ls-tree", "-r", "-z", "HEAD") or "")
    entries = (entry.partition(b"\t") for entry in listing.split(b"\0")[:-1])
    return {name: facts.rpartition(b" ")[2].decode() for facts, _, name in entries}


async def head(git: Git) -> Head:
    refs = [line.partition(" ") for line in (await git.ask("show-ref", "--head") or "").split("\n")]
    commit = next((commit for commit, _, name in refs if name == "HEAD"), "")
    here = (name for found, _, name in refs if found == commit and not name.endswith("/HEAD"))
    return Head(commit, frozenset(name for name in here if name.startswith("refs/remotes/")))


async def pushes(git: Git, before: Head, after: Head) -> set[str]:
    """The remote branches to which the later head has been pushed."""
    new = after.remotes - (before.remotes if before.commit == after.commit else set())
    last_move = "log", "--walk-reflogs", "-1", "--no-show-signature", "--format=%gs"
    pushed = [ref for ref in new if await git.ask(*last_move, ref, "--") == "update by push"]
    return {ref.removeprefix("refs/remotes/") for ref in pushed}
