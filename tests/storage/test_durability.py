"""What is asked of the system so that a write outlives a power cut, also on macOS."""

import fcntl
import os

from sqlalchemy import text

from bot.host.journal import Journal
from bot.link import messages as link
from storage import sqlite
from storage.writer import Database


async def test_commits_and_checkpoints_go_through_the_drives_cache(tmp_path):
    def pragmas(db):
        names = "synchronous", "fullfsync", "checkpoint_fullfsync"
        return [db.scalar(text(f"PRAGMA {name}")) for name in names]

    async with Database(tmp_path / "db") as database:
        assert await database.run(pragmas) == [2, 1, 1]


async def test_backups_and_the_journal_flush_the_file_and_its_folder(tmp_path, monkeypatch):
    sqlite.connect(tmp_path / "db").close()
    flushed, full_fsync = [], 51
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", full_fsync, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda fd, what: flushed.append((what, os.fstat(fd).st_ino))
    )

    sqlite.copy(tmp_path / "db", backup := tmp_path / "backup")
    journal = Journal(events := tmp_path / "events", "boot", lambda event: None)
    await journal.report("turn", link.Finished("done", link.Result(), 0))
    written = backup, tmp_path, *events.iterdir(), events
    assert flushed == [(full_fsync, path.stat().st_ino) for path in written]
