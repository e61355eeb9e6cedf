"""The state directory and the database, read in a way that disturbs no running gateway."""

import asyncio
import os
import shutil
import sqlite3
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from storage.errors import StorageError

DEADLINE = 15.0
TOO_LITTLE, LITTLE = 100 * 10**6, 10**9
"""Bytes of free space."""


async def check(config: Config) -> AsyncIterator[Finding]:
    yield _folder(config.state_dir)
    yield _space(config.state_dir)
    if isinstance(location := config.location, Path):
        yield await asyncio.to_thread(_database, location)
    else:
        yield await asyncio.to_thread(_server, location)


def _server(url: str) -> Finding:
    from storage import overview, schema

    try:
        with overview.reading(url) as db:
            version = schema.revision_of(db.connection())
    except StorageError as error:
        return Finding("fail", f"Crewline {error}", "Check `database` in bot.yaml, and the server.")
    if version and version not in schema.revisions():
        said = f"A newer Crewline wrote the database (schema {version})."
        return Finding("fail", said, "Upgrade Crewline.")
    return Finding("ok", "PostgreSQL answers.")


def _folder(folder: Path) -> Finding:
    nearest = _nearest(folder)
    if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
        fix = "Make it yours with chown and chmod, or choose another state_dir."
        return Finding("fail", f"{nearest} is not a folder that you can write to.", fix)
    if nearest != folder:
        return Finding("ok", f"{folder} will be made at the first start.")
    if folder.stat().st_mode & 0o77:
        return Finding("warn", f"Other users can look into {folder}.", f"Run: chmod 700 {folder}")
    return Finding("ok", f"{folder} is private and writable.")


def _space(folder: Path) -> Finding:
    free = shutil.disk_usage(_nearest(folder)).free
    if free >= LITTLE:
        return Finding("ok", f"{free / 10**9:,.1f} GB are free.")
    fix = "Free some space, or move state_dir."
    return Finding(
        "fail" if free < TOO_LITTLE else "warn", f"Only {free // 10**6} MB are free.", fix
    )


def _database(path: Path) -> Finding:
    from storage.schema import revisions  # Setup needs none of SQLAlchemy.

    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises in a closed folder)
        return Finding("ok", "There is no database yet.")
    if not os.access(path, os.R_OK | os.W_OK):
        return Finding(
            "fail", f"You cannot write to {path}.", "Make it yours with chown and chmod."
        )
    restore = "Run `crewline restore` with a backup, or move the file away to start afresh."
    try:
        with _reading(path) as database:
            (verdict,) = database.execute("PRAGMA integrity_check(1)").fetchone()
            if verdict != "ok":
                return Finding("fail", f"{path} is damaged: {verdict}", restore)
            version = _version(database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_INTERRUPT, sqlite3.SQLITE_BUSY):
            return Finding(
                "note", f"The database is too large or busy to check in {DEADLINE:.0f} s."
            )
        return Finding("fail", f"{path} cannot be read: {error}", restore)
    if version == revisions()[-1]:
        return Finding("ok", f"The database is sound, at schema {version}.")
    if version is None or version in revisions():
        return Finding("ok", "The database is sound. The next start upgrades its schema.")
    return Finding(
        "fail", f"A newer Crewline wrote {path} (schema {version}).", "Upgrade Crewline."
    )


def _version(database: sqlite3.Connection) -> str | None:
    if not database.execute("PRAGMA table_info(alembic_version)").fetchone():
        return None
    row = database.execute("SELECT version_num FROM alembic_version").fetchone()
    return str(row[0]) if row else None


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    end = time.monotonic() + DEADLINE
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
        database.set_progress_handler(lambda: time.monotonic() > end, 10_000)
        yield database


def _nearest(path: Path) -> Path:
    return next(filter(os.path.exists, (path, *path.parents)))
