"""What a restore carries over from the database that it replaces, and whom it tells."""

import asyncio
import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import NullPool, create_engine

from bot.features.backups import restore as restoring
from bot.gateway.features import FEATURES
from bot.testing.gateway import eventually
from storage import schema, sqlite

on_slack = pytest.mark.platforms("slack")


def sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


def rows(path, query):
    with closing(sqlite3.connect(path)) as db:
        return sorted(db.execute(f"SELECT {query}"))


def restore(state_dir, backup):
    """Returns what the command would print."""
    restoring.stage(backup, state_dir)
    restoring.apply(state_dir, FEATURES, print)
    latest = "action = 'restore' AND at = (SELECT max(at) FROM audit WHERE action = 'restore')"
    return [
        line for (line,) in rows(state_dir / "crewline.db", f"detail FROM audit WHERE {latest}")
    ]


@pytest.fixture
def back_up(chat, tmp_path):
    def back_up(name="backup.db"):
        sqlite.copy(chat.gateway.state_dir / "crewline.db", tmp_path / name)
        return tmp_path / name

    return back_up


@on_slack
async def test_what_was_taken_away_in_a_chat_stays_away(chat, back_up, stored):
    owner, former, guest = chat.owner, chat.person("former"), chat.person("guest")
    group = owner.at(chat.group())
    await owner.say(f"/member add {former.id}")
    await owner.say(f"/member add {guest.id}")
    await group.say("/open", mention=True)
    await owner.ask("true")
    for text in ("/permissions allow make", "/budget day $9"):
        await owner.say(text)
    for host in ("kept.test", "gone.test"):
        await owner.say(f"/network allow {host} workspace")
    deleted, paused = [await owner.say(f"/schedule every 2 hours {n}") for n in ("gone", "paused")]
    backup = back_up()

    await owner.say(f"/member remove {former.id}")
    await owner.say(f"/revoke {guest.id}")
    await owner.say(f"/grant {guest.id} 2 turns")
    await group.say("/open off", mention=True)
    for text in ("/permissions remove make", "/permissions deny rm", "/budget day $1", "/mode ask"):
        await owner.say(text)
    await owner.say("/network remove gone.test")
    await owner.say(f"/schedule pause {paused.text.split()[-1]}")
    await (await deleted.click("Undo")).until("eleted")
    await chat.gateway.stop()
    audit = stored("* FROM audit")

    said = restore(chat.gateway.state_dir, backup)
    assert stored("* FROM audit")[: len(audit)] == audit
    assert sum("Stays revoked" in line for line in said) == 6, said
    assert sum("Stays in force" in line for line in said) == 3, said
    await chat.start()
    assert "asked" in (await former.say("true")).text
    assert "guest" in await guest.say("/whoami")
    assert "asked" in (await chat.stranger.at(group.chat).say("true", mention=True)).text
    await chat.gateway.until_posted(owner.id)
    rules = await owner.say("/permissions")
    assert ("rm" in rules, "make" in rules) == (True, False)
    assert "$1.00" in await owner.say("/budget")
    assert stored("permissions FROM sessions") == [("ask",)]
    assert stored("destination FROM network_grants") == [("kept.test",)]
    assert stored("task, paused_for, next_at FROM schedules") == [("paused", "person", None)]


@on_slack
async def test_spend_and_a_guests_quota_are_not_given_back(chat, back_up, stored):
    guest = chat.stranger
    chat.bot["guest_permissions"] = "ask"
    chat.settings["agents"]["sh"]["permissions"] = "ask"
    await chat.owner.say(f"/grant {guest.id} 1 turn")
    backup = back_up()
    card = await guest.say("true")
    await (await chat.sees("Permission needed", where=chat.owner.chat)).click("Allow")
    await card.until_done()
    await chat.owner.say("/budget day $1")
    await chat.gateway.stop()
    sql(chat.gateway.state_dir / "crewline.db", "UPDATE turns SET cost = 1.5, tokens = 7")

    restore(chat.gateway.state_dir, backup)
    await chat.start()
    notice = await chat.sees("Restored from a backup", where=guest.chat)
    assert "do not run again: 1" in notice
    assert "now closed: 1" in notice
    assert "$1.50 of $1.00" in await chat.owner.say("true")
    assert "left: 0" in await guest.say("/whoami")


async def test_a_chat_is_told_what_a_stopped_bot_had_under_way(chat, back_up, workspace):
    await chat.owner.ask("true")
    backup = back_up()
    running = await (await chat.owner.say("echo begun; sleep 600")).until("begun")
    queued = await chat.owner.say("touch *never*")
    await chat.gateway.stop("gateway")
    await chat.gateway.aclose()

    assert "Dropped turns: 2" in "".join(restore(chat.gateway.state_dir, backup))
    await chat.start()
    notice = await chat.sees("were dropped")
    assert "echo begun; sleep 600" in notice
    assert "never" in notice
    await running.until("Interrupted")
    await queued.until("Withdrawn")
    assert "works" in await chat.owner.ask("echo works")
    assert not list(workspace.glob("*never*"))


@on_slack
async def test_a_reply_that_was_still_unsent_is_delivered(chat, back_up, stored):
    await chat.owner.ask("true")
    backup = back_up()
    chat.simulator.fail("post", *["error"] * 1000)
    await chat.owner.send("echo the-''answer")
    await eventually(lambda: len(stored("1 FROM turns WHERE state = 'done'")) == 2)
    await chat.gateway.stop("gateway")
    chat.simulator.mend()
    restore(chat.gateway.state_dir, backup)
    await chat.start()
    await (await chat.sees("the-answer")).until_done()
    assert "dropped" not in await chat.sees("Restored from a backup")


@on_slack
async def test_a_key_of_send_and_a_groups_origin_are_remembered(chat, back_up, stored):
    chat.bot["dm_mode"] = "group"
    await chat.owner.say("/whoami")
    backup = back_up()
    send = "send", "--chat", chat.owner.chat, "--key", "once", "the report"
    argv = sys.executable, "-m", "bot", *send, "--config", chat.gateway.config
    await asyncio.to_thread(subprocess.run, argv, env=chat.gateway.environ, check=True)
    await chat.owner.send("echo in-a-''group")
    await (await chat.sees("in-a-group")).until_done()
    await chat.gateway.stop()
    restore(chat.gateway.state_dir, backup)
    await chat.start()
    await asyncio.to_thread(subprocess.run, argv, env=chat.gateway.environ, check=True)
    assert len(chat.having("the report")) == 1
    assert stored("born_in FROM rooms") == [(chat.owner.chat,)]


@on_slack
async def test_a_mode_that_was_tightened_in_a_newer_session_holds(chat, back_up, stored):
    await chat.owner.ask("true")
    backup = back_up()
    await chat.owner.say("/new")
    for person in (chat.owner, chat.member):
        await person.ask("true")
        await person.say("/mode ask")
    await chat.gateway.stop()
    restore(chat.gateway.state_dir, backup)
    assert stored("permissions FROM sessions WHERE state = 'open'") == [("ask",), ("ask",)]


@on_slack
async def test_a_schedule_gains_nothing_and_its_parked_run_ends(chat, asking, back_up, stored):
    name = (await chat.owner.say("/schedule every 2h touch made")).text.split()[-1]
    await chat.owner.say(f"/schedule allow {name} ls")
    await chat.owner.send(f"/schedule run {name}")
    run = await chat.sees("Parked until")
    await chat.owner.say(f"/schedule mode {name} auto")
    await eventually(lambda: stored("mode FROM schedules") == [("auto",)])
    backup = back_up()
    await chat.owner.say(f"/schedule mode {name} ask")
    await chat.owner.say(f"/schedule disallow {name} ls")
    await chat.gateway.stop()
    restore(chat.gateway.state_dir, backup)
    assert stored("permissions, mode, rules FROM schedules") == [("ask", None, "")]
    await chat.start()
    assert "Interrupted" in await run.until_done()


def rights(name):
    return f"""
        INSERT INTO grants (bot, person, id, name, role)
            VALUES ('b', '{name}', '{name}', '', 'member');
        INSERT INTO api_tokens (name, digest, scope, created_at)
            VALUES ('{name}', '{name}', x'', 1);
        INSERT INTO hosts (name, public_key, gateway_credential, reserved_for, drain, is_expected,
            created_at) VALUES ('{name}', '{name}', '', '', '', 0, 1);
        {audited("grant", name)}
    """


def revoked(name):
    keys = {"grants": "person", "api_tokens": "name", "hosts": "name"}
    deletions = "".join(f"DELETE FROM {t} WHERE {key} = '{name}';" for t, key in keys.items())
    return deletions + audited("revoke", name)


def audited(action, name):
    columns = "at, bot, chat, actor, action, detail"
    now = "(julianday('now') - 2440587.5) * 86400"
    return (
        f"INSERT INTO audit ({columns}) VALUES ({now}, 'b', '', 'o', '{action}', '{name} member');"
    )


def valid(path):
    grants, tokens, hosts = (
        [name for (name,) in rows(path, query)]
        for query in ("person FROM grants", "name FROM api_tokens", "name FROM hosts")
    )
    assert grants == tokens == hosts
    return grants


def new_database(path, revision="head"):
    config = Config()
    config.set_main_option("script_location", str(schema.MIGRATIONS))
    engine = create_engine(f"sqlite:///{path}", poolclass=NullPool)
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, revision)
    return path


@pytest.mark.parametrize("replaced", ["0012", "head"])
def test_a_backup_of_the_first_release_restores_without_what_was_revoked(tmp_path, replaced):
    database = new_database(tmp_path / "crewline.db", "0012")
    token = "INSERT INTO documents VALUES (1, 'bot:web', 'secrets', 'token', '\"old\"', 9)"
    sql(database, rights("kept") + rights("gone") + token)
    sqlite.copy(database, backup := tmp_path / "backup.db")
    new_database(database, replaced)
    rotation = "UPDATE documents SET value = '\"new\"', written_at = 8;"
    sql(database, revoked("gone") + rotation + "UPDATE hosts SET reserved_for = 'U1'")

    assert not any("Valid as" in line for line in restore(tmp_path, backup))
    assert valid(database) == ["kept"]
    assert rows(database, "reserved_for FROM hosts") == [("U1",)]
    assert [json.loads(value) for (value,) in rows(database, "value FROM documents")] == ["new"]


def test_a_later_backup_brings_back_what_an_earlier_one_undid_but_nothing_revoked(tmp_path):
    database = new_database(tmp_path / "crewline.db")
    sql(database, rights("first"))
    sqlite.copy(database, earlier := tmp_path / "earlier.db")
    sql(database, rights("second") + rights("gone"))
    sqlite.copy(database, later := tmp_path / "later.db")
    sql(database, revoked("gone"))

    for backup in (earlier, earlier):
        restore(tmp_path, backup)
        assert valid(database) == ["first"]
    restore(tmp_path, later)
    assert valid(database) == ["first", "second"]
    assert len(rows(database, "* FROM audit WHERE action != 'restore'")) == 4


@pytest.mark.parametrize("there", ["nothing", "a fresh one", "an older one", "a damaged table"])
def test_a_database_that_cannot_know_revokes_nothing_and_that_is_said(tmp_path, there):
    database, backup = tmp_path / "crewline.db", new_database(tmp_path / "backup.db")
    sql(backup, rights("first"))
    if there == "a fresh one":
        sql(new_database(database), rights("trial"))
    elif there == "an older one":
        sqlite.copy(backup, database)
    sql(backup, rights("second"))
    if there == "a damaged table":
        sqlite.copy(backup, database)
        sql(
            database, "DROP TABLE grants; INSERT INTO budgets VALUES ('b', 'day', '', 'dollars', 1)"
        )

    said = restore(tmp_path, backup)
    assert valid(database) == ["first", "second"]
    assert "Valid as in the backup: the API token second" in said
    assert sum("Valid as in the backup" in line for line in said) == 6
    assert len(rows(database, "* FROM budgets")) == (there == "a damaged table")
