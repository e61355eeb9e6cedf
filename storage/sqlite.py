"""The database as a file: looking at one without changing it, copying it, and opening it."""

import fcntl
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event
from sqlalchemy.dialects import registry
from sqlalchemy.exc import DBAPIError

from storage import schema
from storage.errors import StorageError

CHECKED_WHOLE = 4 * 2**20
"""Bytes. In a larger file, a start checks only the ends of each table, to stay quick."""
KEPT_COPIES = 3

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Damaged(StorageError):
    def __init__(self, path: Path, fault: object) -> None:
        super().__init__(
            f"{path} is damaged ({fault}). It is untouched; `crewline restore` a sound backup"
        )


def connect(path: Path) -> Connection:
    """Open a database at this version's schema. One that is unfit is refused before any write."""
    revision = examine(path) if os.path.lexists(path) else None
    if revision and revision != schema.revisions()[-1]:
        kept = copies_of(path) / f"before-upgrade-{revision}.db"
        try:
            copy(path, kept)
        except Damaged:
            raise
        except StorageError as error:
            raise StorageError(f"the database was not upgraded, since we {error}") from error
        keep_latest(kept.parent, "before-upgrade-*.db")
    return upgraded(path)


def upgraded(path: Path) -> Connection:
    connection = None
    try:
        path.touch(mode=0o600)
        connection = _engine(path).connect()
        schema.upgrade(connection)
    except (DBAPIError, StorageError, OSError) as error:
        if connection:
            connection.close()
        raise StorageError(f"cannot open {path}: {getattr(error, 'orig', error)}") from error
    return connection


def examine(path: Path, *, whole: bool = False) -> str | None:
    """Check that this version can use a database. Returns its revision, or None if empty."""
    with _reading(path, "read") as database:
        if not (tables := _tables(database)):
            return None
        if "alembic_version" not in tables:
            raise StorageError(f"{path} is another program's database. It is untouched")
        (revision,) = database.execute("SELECT max(version_num) FROM alembic_version").fetchone()
        if revision not in schema.revisions():
            raise StorageError(
                f"a newer Crewline wrote {path} (schema {revision}). It is untouched; upgrade "
                f"Crewline, or `crewline restore` an earlier backup"
            )
        if whole or path.stat().st_size <= CHECKED_WHOLE:
            _check(path, database, "integrity_check" if whole else "quick_check")
        else:
            _probe(database, tables)
        return str(revision)


def copy(source: Path, target: Path) -> None:
    """Write one moment of a database, which may be in use, as one private file, or nothing."""
    with _reading(source, f"write {target} from") as database:
        _check(source, database, "integrity_check")
        write_copy(database, target)


def write_copy(database: sqlite3.Connection, target: Path) -> None:
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=target.parent, prefix=".", suffix=".unfinished")
    try:
        database.execute("VACUUM INTO ?", (name,))
        _sync(handle)
        move(Path(name), target)
    finally:
        os.close(handle)
        Path(name).unlink(missing_ok=True)


def move(source: Path, target: Path) -> None:
    """Rename a file durably, so that a power cut cannot undo it."""
    source.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        _sync(folder)
    finally:
        os.close(folder)


def _sync(descriptor: int) -> None:
    os.fsync(descriptor)
    if to_the_disk := getattr(fcntl, "F_FULLFSYNC", None):
        with suppress(OSError):  # Not every file system of macOS has it.
            fcntl.fcntl(descriptor, to_the_disk)


def make_durable(database: sqlite3.Connection) -> None:
    """Make commits durable. macOS needs `fullfsync`, as its `fsync` stops at the drive's cache."""
    for pragma in ("synchronous=FULL", "fullfsync=ON", "checkpoint_fullfsync=ON"):
        database.execute(f"PRAGMA {pragma}")


def copies_of(path: Path) -> Path:
    return path.with_name("backups")


def log_of(path: Path) -> Path:
    """The write-ahead log, which holds the latest commits while open and after a crash."""
    return path.with_name(f"{path.name}-wal")


def keep_latest(folder: Path, pattern: str) -> None:
    for old in sorted(folder.glob(pattern))[:-KEPT_COPIES]:
        old.unlink()


@contextmanager
def _reading(path: Path, doing: str) -> Iterator[sqlite3.Connection]:
    try:
        has_log = log_of(path).exists()
        if has_log and log_of(path).stat().st_size and not path.stat().st_size:
            raise Damaged(path, "it is empty")  # SQLite would delete the log, all that is left.
        # Even a reader leaves files beside a database, unless it is told that nobody writes.
        is_quiet = not has_log and doing == "read"
        uri = f"{path.absolute().as_uri()}?{'immutable=1&' if is_quiet else ''}mode=ro"
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as database:
            yield database
    except (sqlite3.Error, OSError, UnicodeError) as error:
        if isinstance(error, UnicodeError) or is_damage(error):
            raise Damaged(path, error) from error
        raise StorageError(f"cannot {doing} {path}: {error}") from error


def is_damage(error: object) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE


def _tables(database: sqlite3.Connection) -> list[str]:
    """The tables that have pages. A virtual table keeps its rows in some of those."""
    found = database.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")
    return [name for (name,) in found]


def _check(path: Path, database: sqlite3.Connection, check: str) -> None:
    (verdict,) = database.execute(f"PRAGMA {check}(1)").fetchone()
    if verdict != "ok":
        raise Damaged(path, verdict.splitlines()[-1])


def _probe(database: sqlite3.Connection, tables: list[str]) -> None:
    """Walk to both ends of every table and index. SQLite itself notices a file cut short."""
    for table in tables:
        # A table without rowids is its own primary index, which has no entry in the schema.
        is_an_index = database.execute(
            "SELECT 1 FROM pragma_index_list(?) WHERE name NOT IN (SELECT name FROM sqlite_master)",
            (table,),
        ).fetchall()
        ways = [] if is_an_index else [("NOT INDEXED", "rowid")]
        for index, first in database.execute(
            "SELECT i.name, c.name FROM pragma_index_list(?) i, pragma_index_info(i.name) c "
            "WHERE c.seqno = 0 AND c.name IS NOT NULL AND NOT i.partial",
            (table,),
        ).fetchall():
            ways.append((f"INDEXED BY {_quoted(index)}", _quoted(first)))
        for way, column in ways:
            for end in ("ASC", "DESC"):
                query = f"SELECT {column} FROM {_quoted(table)} {way} ORDER BY 1 {end} LIMIT 1"
                database.execute(query).fetchone()


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _engine(path: Path) -> Engine:
    registry.register("sqlite.crewline", "storage.sqlite_dialect", "Dialect")
    engine = create_engine(
        URL.create("sqlite+crewline", database=str(path)),
        poolclass=NullPool,
        hide_parameters=True,
        connect_args={"check_same_thread": False, "isolation_level": None, "timeout": 2},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        make_durable(connection)
        for pragma in ("journal_mode=WAL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine
