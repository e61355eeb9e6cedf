"""`crewline backup` and `crewline restore`, as an operator runs them."""

import asyncio
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from bot.features.backups import restore
from bot.gateway.features import FEATURES
from bot.testing.gateway import eventually
from storage import sqlite
from storage.errors import StorageError


async def crewline(gateway, *arguments, exits=0):
    argv = sys.executable, "-m", "bot", *arguments, "--config", gateway.config
    done = await asyncio.to_thread(
        subprocess.run, argv, env=gateway.environ, capture_output=True, text=True
    )
    assert done.returncode == exits, done.stdout + done.stderr
    return (done.stdout + done.stderr).strip()


def query(path, sql):
    with closing(sqlite3.connect(path)) as db, db:
        return [row[0] for row in db.execute(sql)]


def ran(chat):
    return (chat.workspace / "log").read_text().split()


@pytest.fixture
def database(chat):
    return chat.gateway.state_dir / "crewline.db"


@pytest.mark.platforms("slack")
async def test_a_restore_while_running_repeats_nothing(chat, database, latch):
    chat.settings["shutdown_grace"] = 0
    await chat.start(as_process=True)
    await (await chat.owner.say(f"echo running >> log; echo begun; {latch.wait}")).until("begun")
    queued = await chat.owner.say("echo queued >> log")
    backup = Path(await crewline(chat.gateway, "backup"))
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    latch.open()
    await queued.until_done()
    later = await chat.owner.send("echo later >> log; echo answered")
    await (await chat.sees("answered")).until_done()
    await chat.owner.say("/rename after the backup")
    endless = await (await chat.owner.say("echo begun; sleep 600")).until("begun")
    waiting = await chat.owner.say("echo never >> log")
    before = [list(post.history) for post in chat.stage.shown[:-2]]

    said = await crewline(chat.gateway, "restore", backup)
    assert "Interrupted" in endless
    assert "Withdrawn" in waiting
    assert "after the backup" in query(said.split()[-1], "SELECT title FROM sessions")
    assert "after the backup" not in query(database, "SELECT title FROM sessions")
    notice = (await chat.sees("Restored from a backup")).text
    assert notice.count("The request of") == 2
    assert "sleep 600" in notice
    assert "echo never" in notice
    await chat.stage.redeliver(later)
    await chat.owner.ask("echo new >> log")
    assert ran(chat) == ["running", "queued", "later", "new"]
    assert [post.history for post in chat.stage.shown[:-4]] == before


@pytest.mark.platforms("lark")
async def test_a_damaged_database_is_refused_and_a_restore_mends_it(chat, database, tmp_path):
    await chat.owner.say(f"/member add {chat.stranger.id}")
    await chat.owner.say("/schedule in 1 hour echo scheduled >> log")
    sqlite.copy(database, backup := tmp_path / "backup.db")
    query(backup, "UPDATE schedules SET next_at = created_at")
    query(backup, "UPDATE outbox SET state = 'pending', message = NULL, sent = NULL")
    later = await chat.owner.send("echo later >> log; echo answered")
    await (await chat.sees("answered")).until_done()
    await chat.gateway.stop()
    database.write_bytes(damaged := database.read_bytes()[:20_000])
    assert "is damaged" in await crewline(chat.gateway, "run", exits=1)

    said = await crewline(chat.gateway, "restore", backup)
    assert [path.read_bytes() for path in database.parent.glob("backups/*.db")] == [damaged], said
    shown = len(chat.stage.shown)
    await chat.start()
    assert "could not be read in full" in said
    assert f"Valid as in the backup: the grant {chat.stranger.id} (member)" in said
    assert "stranger (member)" in await chat.sees("could not be read in full")
    assert (await chat.sees("were dropped")).text.count("may not have arrived") == 2
    await chat.stage.redeliver(later)
    await chat.sees("may have run already")
    await chat.owner.ask("echo new >> log")
    assert ran(chat) == ["later", "new"]
    assert len(chat.stage.shown) == shown + 4


@pytest.mark.platforms("web")
async def test_a_bad_file_is_refused_and_none_is_overwritten(chat, database, tmp_path):
    await chat.owner.ask("true")
    sqlite.copy(database, newer := tmp_path / "newer")
    (tmp_path / "cut").write_bytes(newer.read_bytes()[:20_000])
    (tmp_path / "empty").touch()
    query(newer, "UPDATE alembic_version SET version_num = '9999'")
    for name, reason in (("newer", "a newer"), ("empty", "is empty"), ("missing", "not a file")):
        with pytest.raises(StorageError, match=reason):
            restore.stage(tmp_path / name, chat.gateway.state_dir)
    assert "is damaged" in await crewline(chat.gateway, "restore", tmp_path / "cut", exits=2)
    assert "exists already" in await crewline(chat.gateway, "backup", database, exits=2)
    assert not list(chat.gateway.state_dir.glob("restore*"))
    assert "works" in await chat.owner.ask("echo works")


@pytest.mark.platforms("web")
@pytest.mark.parametrize("moves", [0, 1, 2, 3])
async def test_a_restore_that_is_cut_off_is_finished_at_the_next_start(
    chat, database, tmp_path, monkeypatch, moves
):
    await chat.owner.ask("true")
    sqlite.copy(database, tmp_path / "backup.db")
    key = "ask", "--chat", chat.owner.chat, "--key", "once", "echo keyed >> log"
    if not moves:
        await crewline(chat.gateway, *key)
    await chat.owner.say("/rename after the backup")
    await eventually(lambda: not query(database, "SELECT 1 FROM outbox WHERE state = 'pending'"))
    await chat.gateway.stop()
    restore.stage(tmp_path / "backup.db", chat.gateway.state_dir)
    left, move = iter(range(moves)), sqlite.move
    with monkeypatch.context() as patch:
        patch.setattr(sqlite, "move", lambda *paths: (next(left), move(*paths)))
        with pytest.raises(StopIteration):
            restore.apply(chat.gateway.state_dir, FEATURES, print)

    await chat.start()
    [kept] = database.parent.glob("backups/replaced-*.db")
    assert "after the backup" in query(kept, "SELECT title FROM sessions")
    assert "after the backup" not in query(database, "SELECT title FROM sessions")
    assert query(database, "SELECT 1 FROM documents WHERE instr(value, 'after the backup')")
    if not moves:
        await crewline(chat.gateway, *key)
        assert ran(chat) == ["keyed"]
