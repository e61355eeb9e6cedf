"""Moving to PostgreSQL, and what is said of a database that cannot be used."""

import psycopg
import pytest

from bot.testing.servers import free_port
from storage import lease
from storage import postgres as driver
from storage.errors import StorageError, Unreachable
from storage.writer import Database

one_platform = pytest.mark.platforms("slack")


@one_platform
async def test_an_installation_is_copied_whole_and_carries_on(chat, postgres, crewline, asking):
    await chat.owner.say(f"/member add {chat.stranger.id}")
    await chat.owner.say("/schedule every 2h echo 你好")
    waiting = await (await chat.stranger.say("echo $((6 * 7)).0")).until("Permission needed")
    sent = await chat.owner.send("/whoami")
    await chat.sees("You are")
    await chat.gateway.stop("gateway")

    chat.settings["database"] = postgres.new_database()
    with pytest.raises(AssertionError, match="Run `crewline db copy`"):
        await chat.start(as_process=True)
    await chat.gateway.stop()
    status, said = await crewline("db", "copy")
    assert (status, "every row verified" in said) == (0, True), said
    assert "is in use" in (await crewline("db", "copy"))[1]

    await chat.start()
    assert await chat.ignores(chat.simulator.redeliver(sent))
    assert "42.0" in await (await waiting.click("Allow")).until_done()
    assert "你好" in await chat.owner.say("/schedule list")
    assert "Permission needed" in await (await chat.stranger.say("true")).until("Permission")
    for command in ("status", "why", "audit"):
        status, said = await crewline(command)
        assert (status, "Traceback" in said) == (0, False), said
    assert chat.stranger.id in said
    assert "pg_dump" in (await crewline("backup"))[1]


def test_a_wrong_url_is_explained_without_its_password(postgres):
    url = postgres.new_database()
    server, name = url.rpartition("@")[2].split("/")
    for wrong, kind, words in (
        (f"postgresql://crewline:hunter2@{server}/{name}", StorageError, "authentication failed"),
        (f"{url}x", StorageError, "does not exist"),
        (f"postgresql://u:hunter2@127.0.0.1:{free_port()}/x", Unreachable, "refused"),
        (f"postgresql://u:hunter2@{server}/x?nonsense=1", StorageError, "is not a URL"),
    ):
        with pytest.raises(StorageError, match=words) as caught:
            driver.connect(wrong)
        assert (caught.type, "hunter2" in str(caught.value)) == (kind, False)


async def test_a_newer_database_is_refused_and_only_one_gateway_leads(postgres):
    url = postgres.new_database()
    async with Database(url) as first, Database(url) as second:
        assert await first.try_to_lead()
        assert not await second.try_to_lead()
    with psycopg.connect(url) as other:
        other.execute("SELECT pg_advisory_xact_lock(%s)", [lease.LOCK])  # Until it is let go.
        other.execute("UPDATE alembic_version SET version_num = '9999'")
    async with Database(url) as old:
        with pytest.raises(StorageError, match="a newer Crewline"):
            await old.try_to_lead()


async def test_a_migration_has_longer_than_other_transactions_to_be_silent(postgres, monkeypatch):
    def patience(connection):
        return connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar()

    seen = []
    monkeypatch.setattr(
        lease.schema, "upgrade", lambda connection: seen.append(patience(connection))
    )
    async with Database(postgres.new_database()) as database:
        assert await database.try_to_lead()
        seen.append(await database.run(lambda db: patience(db.connection())))
    assert seen == ["1min", f"{driver.SILENCE}s"]
