"""A restored database as `main`, with the one that it replaces attached as `replaced`.

The two may have different schemas, so this is plain SQL on the columns that both have.
"""

import sqlite3
from collections.abc import Collection
from typing import Any, Literal

Relation = Literal["later", "earlier", "unrelated"]
"""What the replaced database is to the backup: a later or an earlier state of it, or neither."""

SAME_AUDIT_ENTRY = "at, actor, action, detail"


def values(db: sqlite3.Connection, query: str, *parameters: object) -> list[Any]:
    return [row[0] for row in db.execute(query, parameters).fetchall()]


def columns(db: sqlite3.Connection, which: str, table: str) -> set[str]:
    return {row[1] for row in db.execute(f"PRAGMA {which}.table_info({table})")}


def copy(
    db: sqlite3.Connection,
    table: str,
    where: str = "1",
    *,
    key: str = "",
    update_if: str = "1",
    keep: Collection[str] = (),
    **instead: str,
) -> None:
    """Copy rows in their order. With `key`, one that is there is updated, but for `keep`.

    `where` and `instead` know the replaced row as `theirs`. `update_if` knows it as `excluded`.
    """
    if not (shared := columns(db, "main", table) & columns(db, "replaced", table)):
        return  # The replaced database is older than this table.
    names = sorted(shared - {"seq"} | instead.keys())
    listed = ", ".join(f'"{name}"' for name in names)
    given = ", ".join(instead.get(name, f'"{name}"') for name in names)
    taken = ", ".join(f'"{name}" = excluded."{name}"' for name in names if name not in keep)
    on_conflict = f"({key}) DO UPDATE SET {taken} WHERE {update_if}" if key else "DO NOTHING"
    db.execute(
        f"INSERT INTO main.{table} ({listed}) SELECT {given} FROM replaced.{table} AS theirs "
        f"WHERE {where} ORDER BY rowid ON CONFLICT {on_conflict}"
    )


def update(db: sqlite3.Connection, table: str, assigned: str, given: str, where: str) -> None:
    """Set columns of each of `ours` from the row of `theirs` that matches it, if one does."""
    theirs = f"FROM replaced.{table} AS theirs WHERE {where}"
    db.execute(
        f"UPDATE main.{table} AS ours SET ({assigned}) = (SELECT {given} {theirs}) "
        f"WHERE EXISTS (SELECT 1 {theirs})"
    )


def relation(db: sqlite3.Connection) -> Relation:
    """How the two databases relate. Only in a later one does a missing row mean a removal."""

    def has_last_entry(which: str, of: str) -> bool:
        last = f"SELECT * FROM {of}.audit ORDER BY seq DESC LIMIT 1"
        return bool(
            values(db, f"SELECT 1 FROM ({last}) JOIN {which}.audit USING ({SAME_AUDIT_ENTRY})")
        )

    if has_last_entry("replaced", of="main"):
        return "later"
    if has_last_entry("main", of="replaced"):
        return "earlier"
    [ours], [theirs] = (
        values(db, f"SELECT {end} FROM {which}.audit")
        for end, which in (("max(at)", "main"), ("min(at)", "replaced"))
    )
    # The backup's audit log is empty, or retention has deleted all of it from the other.
    cannot_overlap = ours is None or (theirs is not None and theirs > ours)
    return "later" if cannot_overlap and _share_a_past(db) else "unrelated"


def _share_a_past(db: sqlite3.Connection) -> bool:
    unique = (
        "id FROM {}.sessions",
        "value FROM {}.marks WHERE name GLOB 'began:*'",
        "value FROM {}.documents WHERE collection = 'secrets'",
    )
    return any(
        values(db, f"SELECT {query.format('main')} INTERSECT SELECT {query.format('replaced')}")
        for query in unique
    )
