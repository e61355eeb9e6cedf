"""Notices that an open SQLite database is no longer the one at its path.

SQLite itself goes on committing into a file that was deleted, which nobody can open again.
"""

import contextlib
import os
import sqlite3
from pathlib import Path
from typing import NamedTuple

from storage import sqlite


class _Reading(NamedTuple):
    header: bytes
    checkpoint: bytes | None
    """Differs after every checkpoint. None while one is under way."""


class OpenFiles:
    """Watches the database's files. Make only one: closing a descriptor drops a process's locks."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self.is_overwritten = False
        self._connection = connection
        self._index = path.with_name(f"{path.name}-shm")
        self._aside = path.with_name(f"{path.name}.overwritten")
        beside = [file for file in (sqlite.log_of(path), self._index) if file.exists()]
        self._descriptors = {file: os.open(file, os.O_RDONLY) for file in (path, *beside)}
        self._last = self._read()

    def problem(self, *, has_written: bool) -> str | None:
        """What has become of the files. `has_written` says that we may have made a checkpoint."""
        now = self._read()
        # Only a checkpoint writes the file itself, and none changes its format.
        is_changed = not has_written and now.header != self._last.header
        is_unexplained = is_changed and now.checkpoint and now.checkpoint == self._last.checkpoint
        if is_unexplained or now.header[:20] != self._last.header[:20]:
            self.is_overwritten = True
            return f"{self.path} was overwritten"
        self._last = now
        for path in self._descriptors:
            if not self.is_in_place(path):
                return f"{path} was {'replaced' if path.exists() else 'deleted or moved'}"
        return None

    def is_in_place(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), os.fstat(self._descriptors[path]))
        except (FileNotFoundError, NotADirectoryError):
            return False

    def empty_log(self) -> None:
        """Make the file whole wherever it is now, and leave no log to be applied to another."""
        if not self.is_overwritten:
            with contextlib.suppress(sqlite3.Error):
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def save(self, target: Path) -> None:
        sqlite.write_copy(self._connection, target)

    def step_aside(self) -> None:
        """Move an overwritten file aside, or closing the connection would write our log into it."""
        if self.is_overwritten:
            with contextlib.suppress(FileNotFoundError):
                self.path.rename(self._aside)

    def close(self) -> None:
        """Close the descriptors and put the file back. Call it after the connection has closed."""
        for descriptor in self._descriptors.values():
            os.close(descriptor)
        if self.is_overwritten and self._aside.exists():
            for stale in (sqlite.log_of(self.path), self._index):
                stale.unlink(missing_ok=True)
            self._aside.rename(self.path)

    def _read(self) -> _Reading:
        before = self._checkpoint()
        header = os.pread(self._descriptors[self.path], 100, 0)
        return _Reading(header, before if before == self._checkpoint() else None)

    def _checkpoint(self) -> bytes | None:
        """Read the checkpoint's state, as laid out in https://www.sqlite.org/walformat.html."""
        if self._index not in self._descriptors:
            return None
        index = os.pread(self._descriptors[self._index], 136, 0)
        salt, copied, attempted = index[32:40], index[96:100], index[128:132]
        return salt + copied if copied == attempted else None
