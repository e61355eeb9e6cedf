"""What is deleted with age, and what must outlast that."""

import os
import sqlite3
from contextlib import closing

import pytest

from bot.link.paths import HostPaths
from bot.testing.gateway import eventually


@pytest.fixture
def count(stored):
    return lambda what: stored(f"count(*) FROM {what}")[0][0]


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_redelivery_is_no_second_turn_before_or_after_its_record_goes(
    chat, count, sweep_after
):
    chat.settings["retention"] = {"events": "2d"}
    message = await chat.owner.send("echo ran >> log; echo answered")
    await (await chat.sees("answered")).until_done()
    await sweep_after(1)
    assert await chat.ignores(chat.stage.redeliver(message))
    await sweep_after(3)
    assert count("inbox") == 0
    assert "Done" in await chat.owner.ask("echo new >> log")
    await chat.stage.redeliver(message)
    await chat.sees("may have run already")
    assert (chat.workspace / "log").read_text() == "ran\nnew\n"


@pytest.mark.platforms("slack")
async def test_what_is_unfinished_or_has_buttons_outlasts_the_rest(chat, count, sweep_after, latch):
    long = "seq 3000"
    await chat.owner.send(long)
    await chat.sees("\n3000")
    await chat.owner.send(f"{long}; [ -e go ] || sleep 600")
    await chat.stage.until(lambda: len(chat.having("\n3000")) == 2)
    await chat.gateway.stop()
    await chat.start()
    running = await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as db, db:
        db.execute("INSERT INTO turn_steps SELECT id, 1, 'ls', 'done', '' FROM turns")
    rows, shown = count("outbox"), len(chat.stage.shown)
    await sweep_after(31)
    assert 2 < count("outbox") < rows
    assert count("turn_steps") == 1, "the running turn's"
    latch.open()
    assert "Done" in await running.until_done()
    assert len(chat.stage.shown) == shown

    card = await chat.sees("Interrupted")
    await (await card.click("Continue")).until("Continued by")
    await eventually(lambda: not count("turns WHERE ended_at IS NULL"))
    await eventually(lambda: not count("outbox WHERE state != 'sent'"))
    assert len(chat.having("\n3000")) == 3, "once more, and no part of the old card again"
    await chat.owner.say("/close")
    await sweep_after(366)
    assert [count(table) for table in ("outbox", "turns", "audit", "sessions")] == [0, 0, 0, 1]
    assert "again" in await chat.member.ask("echo again")


@pytest.mark.elsewhere
@pytest.mark.platforms("slack")
async def test_a_closed_sessions_history_goes_after_a_year(chat, count, sweep_after):
    tables = "inbox", "outbox", "turns", "audit", "sessions"
    await chat.owner.ask("echo old")
    await chat.owner.say("/close")
    await chat.member.ask("echo stays open")
    await eventually(lambda: not count("outbox WHERE state != 'sent'"))
    assert all(map(count, tables))
    await sweep_after(366)
    assert [*map(count, tables)] == [0, 0, 0, 0, 1]


@pytest.mark.platforms("web")
async def test_uploads_homes_and_the_web_chats_history_go(
    chat, count, stored, sweep_after, tmp_path
):
    paths, uploads = HostPaths(chat.gateway.state_dir), chat.workspace / ".crewline-uploads"
    for name in ("old.txt", "linked.txt", "new.txt"):
        await (await chat.owner.say("true", files=[(name, b"text")])).until_done()
        await chat.owner.say("/new")
    await chat.owner.ask("true")
    folders = {file.name: file.parent for file in uploads.glob("*/*.txt")}
    for name in ("old.txt", "linked.txt"):
        os.utime(paths.delivered / folders[name].name, (0, 0))
    folders["linked.txt"].symlink_to(folders["linked.txt"].rename(tmp_path / "elsewhere"))
    sessions = dict(stored("state, id FROM sessions"))
    for session in sessions.values():
        (paths.homes / session / "cache/module").mkdir(parents=True)
        (paths.homes / session / "cache").chmod(0o500)
        os.utime(paths.homes / session, (0, 0))

    await sweep_after(1)
    assert len(list(paths.homes.iterdir())) == 2
    assert not folders["old.txt"].exists()
    assert (folders["new.txt"] / "new.txt").exists()
    assert (tmp_path / "elsewhere/linked.txt").exists()
    await sweep_after(30)
    assert [path.name for path in paths.homes.iterdir()] == [sessions["open"]]
    assert count("documents WHERE collection IN ('files', 'pieces')") == 0
    assert count("documents WHERE collection LIKE 'messages/%'") > 0
    await sweep_after(365)
    assert count("documents") == 1, "all but the token"
    assert "works" in await chat.owner.ask("echo works")
