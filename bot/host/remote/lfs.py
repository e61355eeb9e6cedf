"""Moves the files of Git LFS between a sandbox and the remote, through the workspace's own store.

The git-lfs in the sandbox downloads from the host. It uploads nothing: a push takes what it needs
from the clone, so that `/pr` does the same.
"""

import re
import shutil
from typing import Annotated, Any

import msgspec

from bot.host.remote import pipes
from bot.host.system.git import GIT, NO_HOOKS, Git, without_credentials
from bot.link.messages import Failed

MAX_FILE = 5 * 2**30
MAX_FILES = 10_000
"""In one push."""

_LFS = *GIT, *NO_HOOKS, "lfs"
_OID = "[0-9a-f]{64}"
_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"


class Object(msgspec.Struct, frozen=True):
    oid: Annotated[str, msgspec.Meta(pattern=rf"^{_OID}\Z")]
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_FILE)]


class Batch(msgspec.Struct, frozen=True):
    operation: str
    objects: list[Object]


def answer(batch: Batch, url: str) -> dict[str, Any]:
    """Say where under `url` each object is. Without an action, one counts as uploaded already."""
    objects = [msgspec.structs.asdict(wanted) for wanted in batch.objects]
    for wanted in objects if batch.operation == "download" else ():
        wanted["actions"] = {"download": {"href": f"{url}/{wanted['oid']}/{wanted['size']}"}}
    return {"objects": objects}


async def download(source: Git, wanted: Object, into: pipes.Sink) -> None:
    pointer = _POINTER.format(oid=wanted.oid, size=wanted.size).encode()

    async def send(data: bytes) -> None:
        if data != pointer:  # It is given back if the download fails.
            await into(data)

    done = await pipes.run(source, *_LFS, "smudge", feed=pointer, into=send)
    if done.status:
        raise Failed("git", "git lfs smudge", done.errors)


async def upload(source: Git, clone: Git, commit: str) -> None:
    """Upload the files that a commit adds to what the remote has. Raises `Failed`."""
    if not shutil.which("git-lfs"):
        return
    listed = await pipes.run(source, *_LFS, "push", "--dry-run", "origin", commit)
    if not (oids := {*re.findall(rf"^push ({_OID}) ", listed.text, re.MULTILINE)}):
        return
    if len(oids) > MAX_FILES:
        raise Failed("git", "git lfs push", f"A push may have {MAX_FILES:,} files in Git LFS.")
    for oid in oids:
        await _take(oid, clone, source)
    done = await pipes.run(source, *_LFS, "push", "origin", commit)
    if done.status:
        raise Failed("git", "git lfs push", done.errors or without_credentials(done.text))


async def _take(oid: str, clone: Git, source: Git) -> None:
    """Copy a file of the clone's. It is read in the sandbox, and stored under its true hash."""
    read = "head", "-c", str(MAX_FILE), f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
    async with pipes.running(clone, read) as reader:
        await source.run(*_LFS, "clean", kind="git", what="git lfs clean", feed=reader.stdout)
