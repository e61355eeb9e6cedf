"""What checkpoints ask of the workspace's own repository, which they never write to.

Each command runs in the session's sandbox, and none of them runs a hook, a filter or a fetch.
"""

import os
from dataclasses import replace

from bot.host.system.git import Git
from bot.host.system.site import Site

IGNORED = "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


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


async def staged(git: Git) -> dict[bytes, str]:
    """The id of each content that is staged for the next commit. Empty for a deletion."""
    options = "--cached", "--raw", "-z", "--no-abbrev", "--no-renames", "--relative"
    fields = os.fsencode(await git.ask("diff", *options) or "").split(b"\0")[:-1]
    rows = (
        (name, facts.decode().split())
        for facts, name in zip(fields[::2], fields[1::2], strict=False)
    )
    return {name: "" if facts[-1] == "D" else facts[-2] for name, facts in rows}
