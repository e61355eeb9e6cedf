"""The state directory, or the database in it, is deleted or replaced under a running bot."""

import asyncio
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from bot.host.journal import Journal
from bot.link import messages as link
from bot.testing.gateway import eventually, is_running
from storage import sqlite
from storage.errors import StorageError
from storage.tables import Job
from storage.writer import Database

on_slack = pytest.mark.platforms("slack")


async def until_ended(chat):
    """Returns the gateway's last line."""
    assert await asyncio.wait_for(chat.gateway.process.wait(), 60) == 1
    await chat.gateway.stop()
    return chat.gateway.lines[-1]


async def test_a_deleted_state_dir_stops_the_bot_tells_the_owner_and_loses_nothing(chat):
    await chat.start(as_process=True)
    await chat.owner.ask("true")
    await chat.owner.say("/permissions deny rm")
    await chat.gateway.until_posted(chat.owner.chat)
    host = chat.gateway.host_pid
    shutil.rmtree(chat.gateway.state_dir)
    alert = await chat.sees("The database is gone")
    assert "is saved" in alert
    assert "was deleted or moved while the bot ran" in await until_ended(chat)
    await eventually(lambda: not is_running(host))

    await chat.start()
    assert "rm" in await chat.owner.say("/permissions")
    assert "works" in await chat.owner.ask("echo works")
    # The web chat could not store the alert, so its page no longer shows it.
    assert [m for m in chat.stage.shown if "database is gone" in "".join(m.history)] == [
        alert.shown
    ]


@on_slack
async def test_a_backup_that_is_moved_in_is_restored_as_one(chat, tmp_path):
    del chat.bot["owners"]
    await chat.start(as_process=True)
    await chat.owner.say("!pair " + (await chat.gateway.printed("!pair")).split()[-1])
    await chat.owner.say(f"/member add {chat.stranger.id}")
    sqlite.copy(database := chat.gateway.state_dir / "crewline.db", backup := tmp_path / "backup")
    await chat.owner.say(f"/member remove {chat.stranger.id}")
    await chat.owner.ask("sleep 1")
    backup.replace(database)
    await chat.sees("restores that as a backup", where=chat.owner.chat)
    assert "was replaced" in await until_ended(chat)

    await chat.start()
    await chat.gateway.printed("A backup is restored")
    assert "asked" in await chat.stranger.say("true")


def add(db):
    db.add(Job(kind="job", body=bytes(100_000), due_at=0))


def jobs_in(path):
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return db.execute("SELECT count(*) FROM jobs").fetchone()[0]


def elsewhere(*argv):
    """In another process: closing a file in this one would end the database's locks."""
    subprocess.run(argv, check=True)


def run_sql(path, script):
    code = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])"
    elsewhere(sys.executable, "-c", code, path, script)


@pytest.mark.parametrize("how", ["moved", "log deleted", "a backup over it", "a twin over it"])
async def test_no_commit_is_confirmed_once_the_file_is_another(tmp_path, how):
    path, other = tmp_path / "db", tmp_path / "other"
    sqlite.connect(other).close()
    if how == "a backup over it":
        sqlite.copy(other, other := tmp_path / "backup")
    async with Database(path, is_watched=True) as database:
        for _ in range(50):  # Enough for a checkpoint of its own.
            await database.run(add)
        if how == "moved":
            path = path.rename(tmp_path / "moved")
        elif how == "log deleted":
            sqlite.log_of(path).unlink()
        else:
            elsewhere("cp", other, path)
        with pytest.raises(StorageError, match=r"was (deleted|overwritten)"):
            await database.run(add)
        assert database.missing.done()
    assert jobs_in(path) == (0 if "over it" in how else 50)


async def test_other_programs_may_write_touch_and_checkpoint(tmp_path):
    async with Database(path := tmp_path / "db", is_watched=True) as database:
        for chore in ("PRAGMA wal_checkpoint", "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)") * 2:
            await database.run(add)
            run_sql(path, f"DELETE FROM jobs; {chore}")
            path.touch()
        await database.run(add)
        assert not database.missing.done()


async def test_the_hosts_journal_writes_again_what_was_deleted(tmp_path):
    def finished(text):
        return link.Finished("done", link.Result(text=text), 0)

    folder, sent = tmp_path / "events", []
    old = Journal(folder, "old", sent.append)
    await old.report("first", finished("1"))
    shutil.rmtree(folder)
    await Journal(folder, "new", sent.append).report("another", finished("2"))
    assert await old.write_the_rest()

    successor = Journal(folder, "next", sent.append)
    assert sorted(event.turn for event in successor.kept.values()) == ["another", "first"]
    for seq in list(successor.kept):
        successor.forget(seq)
    assert not list(folder.iterdir())
    folder.rmdir()
    await successor.report("last", finished("3"))
    assert len(list(folder.iterdir())) == 1
