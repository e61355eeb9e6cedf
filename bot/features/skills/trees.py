"""The files of a source, as a folder and a commit both offer them."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, Protocol

Kind = Literal["file", "folder", "link", "other"]


@dataclass(frozen=True, slots=True)
class Entry:
    path: PurePosixPath
    """Where it really is. No link is on the way to it."""
    kind: Kind
    size: int = 0
    is_executable: bool = False
    version: Hashable = None
    """It changes whenever a file's content does."""


class Tree(Protocol):
    """Each method blocks, and may raise `OSError`."""

    def children(self, folder: Entry, limit: int) -> list[Entry]:
        """Up to `limit` entries of a folder."""

    def follow(self, link: Entry, *, in_skill: Entry | None) -> Entry | None:
        """Where a link leads, or None if it must not be followed."""

    def read(self, file: Entry) -> bytes:
        """No more than the file's `size`."""
