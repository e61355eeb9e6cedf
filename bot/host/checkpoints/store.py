"""The git object store that holds one folder's checkpoints.

It is a bare repository under `state_dir`, so no push, `git gc` or agent reaches it, and no
configuration but ours applies. Contents go in and out byte for byte, through no filter. A
checkpoint is two commits that hold just the changed files, before and after, and a record of what
git does not keep, such as full modes.
"""

import asyncio
import hashlib
import os
import shlex
import stat
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO, Literal, TypeVar

import msgspec
from msgspec import Struct, field

from bot.base import disk
from bot.host.checkpoints import files
from bot.host.checkpoints.files import Entry
from bot.host.checkpoints.refs import Head
from bot.host.system.git import GIT, Git
from bot.host.workspaces.workspace import scratch
from bot.link.paths import HostPaths

T = TypeVar("T")

_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
_CONFIG = "[core]\nbare = true\ncompression = 1\nfsync = all\nfsyncMethod = batch\n"
DIFF = "diff", "--no-ext-diff", "--no-textconv", "--no-color", "--no-renames"


class Change(Struct, frozen=True, array_like=True):
    before: Entry | None
    after: Entry | None
    is_shared: bool = False
    """Someone else changed it too, between two of the turn's changes."""

    @property
    def is_of_file(self) -> bool:
        return any(entry and not entry.is_folder for entry in (self.before, self.after))

    @property
    def kind(self) -> Literal["new", "changed", "deleted"]:
        was, is_now = (bool(entry and not entry.is_folder) for entry in (self.before, self.after))
        return "changed" if was and is_now else "new" if is_now else "deleted"


class Checkpoint(Struct):
    began_at: int = 0
    """When the turn was first about to change something, in nanoseconds."""
    head: Head = Head()
    """Where the repository stood then."""
    changes: dict[bytes, Change] = field(default_factory=dict)
    ignored: set[bytes] = field(default_factory=set)
    """The changed files that git ignores by the turn's end. They are undone, but not shown."""
    moved_in: set[bytes] = field(default_factory=set)
    """The changed files that may be the only copy of an uncovered one. They are left alone."""
    others: set[bytes] = field(default_factory=set)
    """The files that changed during the turn, but perhaps not through its tools."""
    uncovered: set[bytes] = field(default_factory=set)
    """The files that it edited or removed, and that are ignored or outside the folder."""
    pushes: set[str] = field(default_factory=set)
    may_have_pushed: bool = False
    has_run_commands: bool = False
    has_background: bool = False
    """A command was still running when the turn ended."""

    @property
    def has_effects(self) -> bool:
        named = self.changes, self.others, self.uncovered
        return any((*named, self.pushes, self.may_have_pushed, self.has_background))


class Store:
    def __init__(self, paths: HostPaths, path: Path) -> None:
        self.path = path
        self.git = Git(scratch(paths, path), {**_ALONE, "GIT_DIR": str(path)})
        self.snapshot = path / "snapshot"
        self.checkpoints = path / "checkpoints"
        self.recordings = path / "recordings"
        """A file for each turn that has not ended, or that ended with its host."""
        self.owner = path / "folder"
        """Names the folder."""

    @staticmethod
    def path_for(paths: HostPaths, folder: Path) -> Path:
        return paths.checkpoints / hashlib.sha256(bytes(folder)).hexdigest()[:24]

    def create(self, folder: Path) -> None:
        """Blocks."""
        if self.owner.exists():
            return
        self.path.parent.mkdir(mode=0o700, exist_ok=True)
        for part in (self.path / "objects", self.path / "refs", self.checkpoints, self.recordings):
            part.mkdir(parents=True, exist_ok=True)
        write(self.path / "HEAD", b"ref: refs/heads/none\n")
        write(self.path / "config", _CONFIG.encode())
        write(self.owner, bytes(folder))

    @asynccontextmanager
    async def importing(self) -> AsyncIterator[IO[bytes]]:
        """A file for the commands of `git fast-import`, which are carried out after the block."""
        with tempfile.NamedTemporaryFile(dir=self.path, prefix=".") as stream:
            yield stream
            if stream.tell():
                stream.flush()
                script = f'exec {shlex.join(GIT)} fast-import --quiet --force --depth=0 < "$0"'
                await self.git.run("sh", "-c", script, stream.name, kind="git", what="git")

    async def save(self, turn: str, checkpoint: Checkpoint) -> None:
        changes = checkpoint.changes.items()
        saved = {n: c for n, c in changes if all(e.is_saved for e in (c.before, c.after) if e)}
        hidden = checkpoint.ignored | checkpoint.moved_in
        shown = {name: change for name, change in saved.items() if name not in hidden}
        async with self.importing() as stream:
            # Only the last two commits are shown. Any before them keep contents from `git gc`.
            for some in (saved, shown) if hidden else (shown,):
                stream.writelines(_commit(turn, ((n, c.before) for n, c in some.items())))
                stream.writelines(_commit(turn, ((n, c.after) for n, c in some.items())))
        await asyncio.to_thread(dump, self.checkpoints / turn, checkpoint)

    async def load(self, turn: str) -> Checkpoint | None:
        file = self.checkpoints / turn
        return await asyncio.to_thread(load, file, Checkpoint) if file.exists() else None

    async def diff(self, turn: str, *options: str) -> str:
        return await self.git(*DIFF, *options, f"{ref_of(turn)}~", ref_of(turn), "--")


def ref_of(turn: str) -> str:
    return f"refs/turns/{turn}"


def put_blob(stream: IO[bytes], data: bytes) -> None:
    stream.writelines((b"blob\ndata %d\n" % len(data), data, b"\n"))


@asynccontextmanager
async def reading(git: Git) -> AsyncIterator[Callable[[str], Awaitable[bytes | None]]]:
    """A way to read contents by their ids. It gives None for one that is missing or damaged."""

    async def read(blob: str) -> bytes | None:
        process.stdin.write(f"{blob}\n".encode())
        match (await process.stdout.readline()).split():
            case [_, b"blob", size] if int(size) <= files.MAX_FILE:
                data = (await process.stdout.readexactly(int(size) + 1))[:-1]
                return data if files.blob_id(data, like=blob) == blob else None
        return None

    process = await git.site.start((*GIT, *git.options, "cat-file", "--batch"), git.env)
    try:
        yield read
    finally:
        process.stdin.close()
        await process.end()


def write(path: Path, data: bytes, *, is_durable: bool = True) -> None:
    """Replace a file in one step. Blocks."""
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(data)
    if is_durable:
        disk.sync(Path(draft.name))
    Path(draft.name).replace(path)
    if is_durable:
        disk.sync(path.parent)


def dump(path: Path, record: Struct, *, is_durable: bool = True) -> None:
    write(path, msgspec.msgpack.encode(record), is_durable=is_durable)


def load(path: Path, shape: type[T]) -> T | None:
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=shape)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def _commit(turn: str, entries: Iterable[tuple[bytes, Entry | None]]) -> Iterator[bytes]:
    yield f"commit {ref_of(turn)}\ncommitter Crewline <> 0 +0000\ndata 0\ndeleteall\n".encode()
    for name, entry in entries:
        if entry and entry.blob:
            kind = "120000" if stat.S_ISLNK(entry.mode) else "755" if entry.mode & 0o100 else "644"
            quoted = "".join(f"\\{byte:03o}" for byte in name)
            yield f'M {kind} {entry.blob} "{quoted}"\n'.encode()
