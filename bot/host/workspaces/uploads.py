"""Files that people sent: gathered in pieces, then moved into the workspace as the turn starts."""

import contextlib
import io
import itertools
import os
import re
import shutil
from functools import partial
from pathlib import Path
from typing import BinaryIO

from bot.host.system.site import Site
from bot.host.system.symlinks import open_in, opened_folder
from bot.host.system.trees import Tree
from bot.host.workspaces import untracked
from bot.link.messages import UPLOADS, PutFile
from bot.link.paths import HostPaths


def receive(incoming: Path, piece: PutFile) -> None:
    """Store a piece of a file. Sending a file again, from its first piece, replaces it."""
    folder = incoming / piece.turn
    folder.mkdir(parents=True, exist_ok=True)
    begun = folder / f"{piece.number:03}.part"
    with begun.open("r+b" if piece.offset else "wb") as file:
        file.seek(piece.offset)
        file.write(piece.data)
    if piece.is_last:
        begun.replace(folder / f"{piece.number:03}-{_safe_name(piece.name)}")


def drop(incoming: Path, turn: str) -> None:
    shutil.rmtree(incoming / turn, ignore_errors=True)


def deliver(paths: HostPaths, turn: str, site: Site, batch: str) -> list[Path]:
    """Move a batch's complete files into the turn's folder, which git ignores, and list them."""
    incoming = paths.incoming
    files = sorted((incoming / batch).glob("[0-9][0-9][0-9]-*"))
    checkout, inside = site.top, site.subfolder / UPLOADS / turn
    delivered = []
    if files:
        paths.delivered.mkdir(exist_ok=True)
        (paths.delivered / turn).write_bytes(bytes(site.folder))
        with opened_folder(checkout, inside, create=True) as folder:
            with contextlib.suppress(FileExistsError):
                _write(folder, ".gitignore", io.BytesIO(b"*\n"))
            for file in files:
                with file.open("rb") as content:
                    name = _add(folder, file.name.partition("-")[2], content)
                delivered.append(checkout / inside / name)
        if checkout.parent == paths.worktrees:
            names = ".gitignore", *(file.name for file in delivered)
            untracked.stamp(checkout, (str(inside / name) for name in names))
    drop(incoming, batch)
    return delivered


def copy_to(paths: HostPaths, turn: str, site: Site) -> None:
    """Copy a turn's files to the checkout that its session has moved to. They expire together."""
    record, inside = paths.delivered / turn, Path(UPLOADS, turn)
    if not record.exists() or (earlier := Path(os.fsdecode(record.read_bytes()))) == site.folder:
        return
    old, new = Tree(earlier, inside), Tree(site.top, site.subfolder / inside)
    (second := record.with_suffix(".copy")).write_bytes(bytes(site.folder))
    shutil.copystat(record, second)
    names = [name for name in old.files() if not new.has(name)]
    for name in names:
        old.copy(name, new)
    untracked.stamp(site.top, (str(new.inside / name) for name in names))


def _add(folder: int, wanted: str, content: BinaryIO) -> str:
    """Write a new file under the first name that is free, and return that."""
    name, numbers = wanted, itertools.count(2)
    while True:
        with contextlib.suppress(FileExistsError):
            _write(folder, name, content)
            return name
        name = f"{Path(wanted).stem} ({next(numbers)}){Path(wanted).suffix}"


def _write(folder: int, name: str, content: BinaryIO) -> None:
    with open(name, "xb", opener=partial(open_in, folder)) as file:
        shutil.copyfileobj(content, file)


def _safe_name(name: str) -> str:
    """Make a name readable, and one step of a path, whatever the sender called the file."""
    last = re.split(r"[/\\]", name)[-1]
    printable = "".join(char if char.isprintable() else "_" for char in last)
    return printable.encode()[-200:].decode(errors="ignore").strip(". ") or "file"
