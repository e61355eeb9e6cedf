"""A restore in two steps: a checked copy is staged, and whoever next holds the state applies it.

So the gateway can be running, and a crash at any point leaves a step that is simply taken again.
"""

import contextlib
import secrets
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from sqlalchemy.exc import DBAPIError
from sqlmodel import Session as Db

from bot.base import state
from bot.core import renames
from bot.core.feature import Feature
from bot.features.backups.restore_cleanup import settle_backup
from storage import names, schema, sqlite
from storage.errors import StorageError
from storage.restore_merge import carry_over

_STAGED, _TAKEN, _DRAFT, _READY = (f"restore.{n}" for n in ("staged", "taken", "draft", "ready"))


def stage(backup: Path, state_dir: Path) -> None:
    if not backup.is_file():
        raise StorageError(f"{backup} is not a file")
    if not sqlite.examine(backup, whole=True):
        raise StorageError(f"{backup} is empty")
    draft = state_dir / f"restore.{secrets.token_hex(4)}"
    try:
        sqlite.copy(backup, draft)
        sqlite.upgraded(draft).close()
        unstage(state_dir)
        sqlite.move(draft, state_dir / _STAGED)
    finally:
        _remove(draft)


def unstage(state_dir: Path) -> None:
    _remove(state_dir / _STAGED)


def is_staged(state_dir: Path) -> bool:
    return (state_dir / _STAGED).exists()


def apply(state_dir: Path, features: Sequence[Feature], announce: Callable[[str], None]) -> None:
    """Finish what is staged or was left half done. The caller holds the state."""
    staged, taken, ready = (state_dir / name for name in (_STAGED, _TAKEN, _READY))
    database = state.database(state_dir)

    def swap() -> None:
        _remove(taken)
        kept = _swap(ready, database, "replaced")
        where = f" The database that it replaced is kept as {kept}" if kept else ""
        announce(f"A backup is restored.{where}")

    try:
        if state.rescued(state_dir).exists():
            _put_back(state_dir, announce)
        if ready.exists():
            swap()
        if staged.exists():
            sqlite.move(staged, taken)
        if taken.exists():
            _prepare(taken, database, ready, features)
            swap()
    except (OSError, sqlite3.Error, DBAPIError, StorageError) as error:
        unstage(state_dir)
        _remove(taken)
        raise StorageError(f"the backup was not restored: {error}") from error


def _put_back(state_dir: Path, announce: Callable[[str], None]) -> None:
    """Put the rescued database back. A file found in its place is staged as a backup."""
    database = state.database(state_dir)
    if database.exists() and not is_staged(state_dir):
        try:
            stage(database, state_dir)
        except StorageError as error:
            announce(f"The file in the database's place is not restored: {error}")
    found = _swap(state.rescued(state_dir), database, "found")
    where = f" The file that was in its place is kept as {found}" if found else ""
    announce(f"The database that was lost while the bot ran is put back.{where}")


def _prepare(taken: Path, database: Path, ready: Path, features: Sequence[Feature]) -> None:
    """Merge into a copy of the backup, so that a retry after a crash finds the same differences."""
    now, draft = time.time(), taken.with_name(_DRAFT)
    _remove(draft)
    try:
        shutil.copy(taken, draft)
        sqlite.upgraded(draft).close()  # An earlier version may have staged it.
        with _at_our_schema(database) as replaced:
            with sqlite.upgraded(draft) as connection, Db(connection) as db:
                renames.catch_up(db, names.in_file(replaced))
                db.commit()
            carried = carry_over(draft, replaced, now)
        with sqlite.upgraded(draft) as connection, Db(connection) as db:
            settle_backup(db, carried, now, asked_at=taken.stat().st_mtime)
            for on_restore in filter(None, (feature.on_restore for feature in features)):
                on_restore(db, now)
            db.commit()
        sqlite.move(draft, ready)
    finally:
        _remove(draft)


@contextlib.contextmanager
def _at_our_schema(database: Path) -> Iterator[Path]:
    """An upgraded copy of an earlier version's database. Any other is read as far as it can be."""
    readable, upgraded = database, database.with_name("restore.upgraded")
    _remove(upgraded)
    try:
        with contextlib.suppress(StorageError):
            if sqlite.examine(database) not in (None, schema.revisions()[-1]):
                sqlite.copy(database, upgraded)
                sqlite.upgraded(upgraded).close()
                readable = upgraded
        yield readable
    finally:
        _remove(upgraded)


def _swap(new: Path, database: Path, label: str) -> Path | None:
    """Swap in a database. The old one's name is stable, so it stays with its log on a retry."""
    moment = f"{datetime.fromtimestamp(new.stat().st_mtime):%Y%m%d-%H%M%S-%f}"
    kept = sqlite.copies_of(database) / f"{label}-{moment}.db"
    kept.parent.mkdir(mode=0o700, exist_ok=True)
    for old, place in ((sqlite.log_of(database), sqlite.log_of(kept)), (database, kept)):
        if old.exists() and old.stat().st_size:
            sqlite.move(old, place)
    _remove(database)
    sqlite.move(new, database)
    return kept if kept.exists() else None


def _remove(database: Path) -> None:
    for suffix in ("-wal", "-shm", ""):
        database.with_name(database.name + suffix).unlink(missing_ok=True)
