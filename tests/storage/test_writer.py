import asyncio
import secrets
import sqlite3
import threading
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import DBAPIError, IntegrityError
from sqlmodel import insert, select

from storage import turn_index
from storage.documents import Documents
from storage.errors import StorageError
from storage.tables import Job, whole_schema
from storage.writer import Database


@pytest.fixture(params=["sqlite", "postgres"])
async def database(request, tmp_path):
    is_file = request.param == "sqlite"
    location = tmp_path / "db" if is_file else request.getfixturevalue("postgres").new_database()
    async with Database(location) as opened:
        assert await opened.try_to_lead()
        yield opened


def add(kind):
    def unit(db):
        db.add(Job(kind=kind, body=b"", due_at=0))
        db.flush()
        if kind == "bad":
            raise ValueError(kind)

    return unit


def kinds(db):
    return sorted(db.exec(select(Job.kind)))


async def test_the_migrations_make_the_declared_tables(database):
    def is_declared(name, kind, _parents):
        return kind != "table" or not turn_index.is_own_table(name)

    def differences(db):
        context = MigrationContext.configure(db.connection(), opts={"include_name": is_declared})
        return compare_metadata(context, whole_schema())

    assert await database.run(differences) == []


async def test_a_unit_that_raises_takes_no_other_with_it(database):
    busy, committed = threading.Event(), []
    units = [asyncio.ensure_future(database.run(lambda db: busy.wait()))]
    for kind in ("a", "bad", "b"):
        run = database.run(add(kind), on_commit=lambda kind=kind: committed.append(kind))
        units.append(asyncio.ensure_future(run))
    await asyncio.sleep(0)
    busy.set()
    results = await asyncio.gather(*units, return_exceptions=True)
    assert isinstance(results[2], ValueError)
    assert committed == await database.run(kinds) == ["a", "b"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_a_locked_database_fails_cleanly_and_recovers(database, tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as other:
        other.execute("BEGIN IMMEDIATE")
        with pytest.raises(StorageError, match="locked"):
            await database.run(add("lost"))
    await database.run(add("kept"))
    assert await database.run(kinds) == ["kept"]


async def test_documents_keep_their_order_and_their_owner(database):
    mine, theirs = Documents(database, "mine"), Documents(database, "theirs")
    for key, value in (("a", 1), ("b", 2), ("c", 3), ("a", 4)):
        await mine.put("numbers", key, value)
    assert await mine.page("numbers", limit=9) == [3, 2, 4]
    assert await mine.page("numbers", limit=1, before="c") == [2]
    assert await theirs.get("numbers", "a") is None
    await mine.delete("numbers", "a")
    assert await mine.get("numbers", "a") is None


async def test_any_text_comes_back_as_it_was(database):
    text = "a\0b 你好 😀 '; --\\ %s %(x)s"
    await database.run(add(text))
    assert await database.run(kinds) == [text]


async def test_a_broken_constraint_takes_no_other_unit_with_it(database):
    def twice(db):
        for _ in range(2):
            db.execute(insert(Job).values(id="same", kind="twice", body=b"", due_at=0))

    results = await asyncio.gather(
        *map(database.run, (add("a"), twice, add("b"))), return_exceptions=True
    )
    assert isinstance(results[1], IntegrityError)
    assert await database.run(kinds) == ["a", "b"]


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
async def test_a_value_too_long_for_its_index_is_the_units_own_fault(database):
    def too_long(db):
        db.add(Job(id=secrets.token_hex(9000), kind="long", body=b"", due_at=0))

    results = await asyncio.gather(*map(database.run, (add("a"), too_long)), return_exceptions=True)
    assert isinstance(results[1], DBAPIError)
    assert await database.run(kinds) == ["a"]
