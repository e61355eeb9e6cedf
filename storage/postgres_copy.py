"""Moves a whole SQLite database into an empty PostgreSQL one, and checks that it has arrived."""

import hashlib
from pathlib import Path

from sqlalchemy import Connection, Table, func, insert, inspect, select
from sqlalchemy.exc import DBAPIError
from sqlmodel import Session as Db

from storage import postgres, sqlite, turn_index
from storage.errors import StorageError
from storage.lease import Lease
from storage.tables import whole_schema

BATCH = 200


def copy(source: Path, url: str) -> dict[str, int]:
    """Copy all tables in one transaction, so a failure changes nothing. Returns row counts."""
    if not sqlite.examine(source, whole=True):
        raise StorageError(f"{source} is empty")
    try:
        with sqlite.connect(source) as old, postgres.connect(url) as new, new.begin():
            new.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            if not Lease(new).take(Db(new)):
                raise StorageError("a gateway is using that database")
            every = whole_schema().sorted_tables
            if used := [t.name for t in every if new.scalar(select(1).select_from(t).limit(1))]:
                raise StorageError(f"that database is in use: its table {used[0]} has rows")
            extra = {*inspect(old).get_table_names()} - {*inspect(new).get_table_names()}
            if unknown := [name for name in extra if not turn_index.is_own_table(name)]:
                raise StorageError(f"{source} has a table that is not ours: {min(unknown)}")
            return {table.name: _copy(table, old, new) for table in every}
    except DBAPIError as error:
        raise StorageError(str(error.orig)) from error


def _copy(table: Table, old: Connection, new: Connection) -> int:
    for rows in old.execute(select(table)).mappings().partitions(BATCH):
        new.execute(insert(table), list(map(dict, rows)))
    if (counter := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, counter.name)
        new.execute(select(func.setval(sequence, func.coalesce(func.max(counter), 0) + 1, False)))
    count, digest = _digest(table, old)
    if _digest(table, new) != (count, digest):
        raise StorageError(f"the table {table.name} did not arrive as it was")
    return count


def _digest(table: Table, connection: Connection) -> tuple[int, int]:
    """Count a table's rows and hash all of their values, in any order."""
    count = total = 0
    with connection.execute(select(table).execution_options(yield_per=BATCH)) as rows:
        for row in rows:
            count += 1
            total += int.from_bytes(hashlib.sha256(ascii(tuple(row)).encode()).digest())
    return count, total
