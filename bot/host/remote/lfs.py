"""Moves the files of Git LFS between a sandbox and the remote.

The git-lfs in the sandbox downloads from the host. It uploads nothing: a push takes what it needs
from the clone, so that `/pr` does the same.

The workspace's own store also holds the files of unpushed work. Knowing the hash of one must not be
enough to read or publish it, so a session gets from there only what it inherited, and what
sessions have handed in with their commits.
"""

import asyncio
import contextlib
import hashlib
import re
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from bot.host.remote import pipes
from bot.host.system import remotes
from bot.host.system.git import GIT, NO_HOOKS, Git, errors_of, without_credentials
from bot.host.workspaces import bases, intake
from bot.host.workspaces.large_files import are_used
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed
from bot.link.repository import branch_of

MAX_FILE = 5 * 2**30
MAX_FILES = 10_000
"""In one push."""

_OID = "[0-9a-f]{64}"
_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n"
_CHANGED_POINTERS = (
    *("--patch", "-m", "--text", "--no-ext-diff", "--no-textconv", "--no-color", "--format="),
    *("--ignore-missing", "-G^oid sha256:"),
)


class Object(msgspec.Struct, frozen=True):
    oid: Annotated[str, msgspec.Meta(pattern=rf"^{_OID}\Z")]
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_FILE)]

    @property
    def pointer(self) -> bytes:
        return _POINTER.format(oid=self.oid, size=self.size).encode()

    def blob(self, algorithm: str) -> str:
        """The id that git gives the pointer."""
        return hashlib.new(
            algorithm, b"blob %d\0%b" % (len(self.pointer), self.pointer)
        ).hexdigest()


class Batch(msgspec.Struct, frozen=True):
    operation: str
    objects: list[Object]


def answer(batch: Batch, url: str) -> dict[str, Any]:
    """Say where under `url` each object is. Without an action, one counts as uploaded already."""
    objects = [msgspec.structs.asdict(wanted) for wanted in batch.objects]
    for wanted in objects if batch.operation == "download" else ():
        wanted["actions"] = {"download": {"href": f"{url}/{wanted['oid']}/{wanted['size']}"}}
    return {"objects": objects}


async def inherited(source: Git, workspace: Workspace, objects: Collection[Object]) -> set[Object]:
    """Those of the objects that were handed in, or that the session's given commits point to."""
    algorithm = await source("rev-parse", "--show-object-format")
    blobs = {wanted.blob(algorithm): wanted for wanted in objects}
    receipts = await _receipts(source)
    others = {blob for blob, wanted in blobs.items() if not (receipts / wanted.oid).exists()}
    others = await intake.not_reached(source, others, await _given_commits(source, workspace))
    return {blobs[blob] for blob in blobs.keys() - others}


async def download(source: Git, wanted: Object, into: pipes.Sink) -> None:
    async def send(data: bytes) -> None:
        if data != wanted.pointer:  # It is given back if the download fails.
            await into(data)

    done = await pipes.run(source, *_lfs(source), "smudge", feed=wanted.pointer, into=send)
    if done.status:
        raise Failed("git", "git lfs smudge", done.errors)


async def hand_in(source: Git, workspace: Workspace, commit: str) -> None:
    """Store the files that a clone's commits add, so that those can be checked and merged."""
    is_clone = workspace.spec.sandbox and workspace.is_ready
    if not (is_clone and are_used(workspace.folder) and shutil.which("git-lfs")):
        return
    known = "--remotes", workspace.mark("ready").read_text()
    changes = await source("log", *_CHANGED_POINTERS, commit, "--not", *known, "--")
    if len(oids := {*re.findall(rf"^\+oid sha256:({_OID})$", changes, re.MULTILINE)}) > MAX_FILES:
        raise Failed("git", "git lfs clean", f"A branch may add {MAX_FILES:,} files in Git LFS.")
    (receipts := await _receipts(source)).mkdir(parents=True, exist_ok=True)
    for oid in oids:
        if await _take(oid, workspace.git, source):
            (receipts / oid).touch()


async def upload(source: Git, remote: str, workspace: Workspace, commit: str) -> None:
    """Upload the files that a commit adds to what the remote has. Raises `Failed`."""
    if not (shutil.which("git-lfs") and (oids := await _unpushed(source, commit))):
        return
    if len(oids) > MAX_FILES:
        raise Failed("git", "git lfs push", f"A push may have {MAX_FILES:,} files in Git LFS.")
    if not workspace.spec.sandbox:
        await _push(source, remote, commit)
        return
    own = {oid for oid in oids if workspace.is_ready and await _take(oid, workspace.git, source)}
    if oids - own:
        given = await _given_commits(workspace.source(), workspace)
        own |= oids & await _unpushed(source, *given)
    if own:
        await _push(source, "--object-id", remote, *own)
    if oids - own:  # This fails unless the remote has the others already.
        async with with_empty_store(source) as git:
            await _push(git, remote, commit)


@contextlib.asynccontextmanager
async def with_empty_store(source: Git) -> AsyncIterator[Git]:
    """The same git, whose git-lfs has no files but those that it gets from the remote.

    Git-lfs also takes files from each repository that `objects` borrows from, and has no setting
    against that. So it gets a repository of links to all but those two folders, which lies inside
    the real one so that conditional settings apply to it.
    """
    shared = Path(await source("rev-parse", "--path-format=absolute", "--git-common-dir"))
    with tempfile.TemporaryDirectory(prefix="crewline-", dir=shared) as view:
        await asyncio.to_thread(_link_entries, shared, Path(view))
        objects = shared / "objects"
        places = {"GIT_DIR": view, "GIT_WORK_TREE": source.folder, "GIT_OBJECT_DIRECTORY": objects}
        env = {**source.env, **{name: str(path) for name, path in places.items()}}
        yield replace(source, env=env, options=(*source.options, "-c", "lfs.storage=lfs"))


def _link_entries(repository: Path, view: Path) -> None:
    shutil.copy(repository / "HEAD", view)  # Git refuses a link here.
    for entry in repository.iterdir():
        if entry.name not in ("HEAD", "lfs", "objects", view.name):
            (view / entry.name).symlink_to(entry)


async def _given_commits(source: Git, workspace: Workspace) -> list[str]:
    """The base, and what the session did before it was confined. No confined agent moves those."""
    spec = workspace.spec
    names = [f"refs/heads/{branch_of(one)}" for one in (workspace.session, spec.fork_of) if one]
    if workspace.is_ready:
        names.append(workspace.mark("ready").read_text())
    else:
        names.append(spec.start or await bases.find(source, spec.base))
        names += ["HEAD"] if spec.moves_from == "folder" else []
    return (await source("rev-list", "--no-walk", "--ignore-missing", *names, "--")).split()


async def _receipts(source: Git) -> Path:
    """A folder with an empty file for each object that a sandbox has handed in."""
    return source.folder / await source("rev-parse", "--git-common-dir") / "lfs/crewline"


async def _unpushed(source: Git, *commits: str) -> set[str]:
    remote = await remotes.main_of(source)
    offline = replace(source, options=(*source.options, "-c", "lfs.locksVerify=false"))
    listed = await pipes.run(source, *_lfs(offline), "push", "--dry-run", remote, *commits)
    return {*re.findall(rf"^push ({_OID}) ", listed.text, re.MULTILINE)}


async def _push(source: Git, *arguments: str) -> None:
    done = await pipes.run(source, *_lfs(source), "push", *arguments)
    if done.status:
        raise Failed("git", "git lfs push", without_credentials(done.text) + done.errors)


async def _take(oid: str, clone: Git, source: Git) -> bool:
    """Copy a file of the clone's, read in the sandbox. Returns whether it had that hash."""
    read = "head", "-c", str(MAX_FILE), f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"
    digest = hashlib.sha256()  # What `clean` prints is no proof, as it passes a pointer through.
    async with pipes.running(source, (*_lfs(source), "clean")) as cleaner:

        async def store(data: bytes) -> None:
            digest.update(data)
            cleaner.stdin.write(data)
            await cleaner.stdin.drain()

        with contextlib.suppress(ConnectionError):
            await pipes.run(clone, *read, into=store)
        cleaner.stdin.close()
        if await cleaner.wait():
            raise Failed("git", "git lfs clean", errors_of(cleaner))
    return digest.hexdigest() == oid


def _lfs(git: Git) -> tuple[str, ...]:
    return *GIT, *NO_HOOKS, *git.options, "lfs"
