"""Statements that every turn runs. SQLAlchemy spells each out once, and the driver runs it.

Building a statement and taking it through the ORM costs fifteen times as much as running it. Rows
that are looked up here are still the session's own objects. Write any other query the ordinary way.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import (
    Boolean,
    ClauseElement,
    ColumnElement,
    Dialect,
    Enum,
    bindparam,
    event,
    inspect,
    literal_column,
    select,
)
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import make_transient_to_detached
from sqlalchemy.sql.compiler import SQLCompiler
from sqlmodel import Session as Db
from sqlmodel import SQLModel, col

T = TypeVar("T")
RowT = TypeVar("RowT", bound=SQLModel)


@dataclass(frozen=True, slots=True)
class _Spelling:
    sql: str
    constants: dict[str, Any]
    order: Sequence[str] | None
    """The order of the parameters, for a driver that takes them by position."""

    def fill(self, values: Mapping[str, Any]) -> Any:
        filled = {**self.constants, **values}
        return filled if self.order is None else [filled[name] for name in self.order]


class Statement:
    """A prepared statement. Values are not converted, so a boolean may come back as 0 or 1.

    Those that fill no blank are the columns that an insert or an update sets.
    """

    def __init__(self, statement: ClauseElement) -> None:
        self._statement = statement
        self._spellings: dict[tuple[str, ...], _Spelling] = {}

    def rows(self, db: Db, **values: Any) -> list[tuple[Any, ...]]:
        return self._execute(db, [values], lambda cursor: list(cursor.fetchall()))

    def run(self, db: Db, **values: Any) -> int:
        """Run the statement, and return the number of rows that it changed."""
        return self._execute(db, [values], lambda cursor: int(cursor.rowcount))

    def run_each(self, db: Db, values: Sequence[Mapping[str, Any]]) -> None:
        self._execute(db, values, lambda _: None)

    def _execute(self, db: Db, values: Sequence[Mapping[str, Any]], read: Callable[[Any], T]) -> T:
        db.flush()
        connection = db.connection()
        spelling = self._spelling(connection.dialect, values[0])
        failure = connection.dialect.loaded_dbapi.Error
        try:
            with closing(connection.connection.cursor()) as cursor:
                if len(values) == 1:
                    cursor.execute(spelling.sql, spelling.fill(values[0]))
                else:
                    cursor.executemany(spelling.sql, list(map(spelling.fill, values)))
                return read(cursor)
        except failure as error:
            raise DBAPIError.instance(spelling.sql, None, error, failure) from error

    def _spelling(self, dialect: Dialect, names: Iterable[str]) -> _Spelling:
        if not (spelling := self._spellings.get(key := (dialect.name, *names))):
            compiled = self._statement.compile(dialect=dialect, column_keys=list(key[1:]))
            assert isinstance(compiled, SQLCompiler)
            constants = {n: b.value for b, n in compiled.bind_names.items() if not b.required}
            spelling = self._spellings[key] = _Spelling(
                compiled.string, constants, compiled.positiontup
            )
        return spelling


def among(column: Any, states: Sequence[str]) -> ColumnElement[bool]:
    """An IN over our own constants, inlined as a bound list would be compiled on each run."""
    return col(column).in_([literal_column(f"'{state}'") for state in states])


class Lookup(Generic[RowT]):
    """The rows of a table that meet conditions, whose blanks are filled by name."""

    def __init__(
        self, model: type[RowT], *conditions: Any, order: Sequence[Any] = (), first: bool = False
    ) -> None:
        self._mapper = inspect(model, raiseerr=True)
        columns = self._mapper.local_table.columns
        self._names = [column.name for column in columns]
        self._converted = [
            (column.name, column.type.python_type)
            for column in columns
            if isinstance(column.type, Boolean | Enum)
        ]
        self._key = [column.name for column in self._mapper.primary_key]
        statement = select(*columns).where(*conditions).order_by(*order)
        self._statement = Statement(statement.limit(1) if first else statement)

    def all(self, db: Db, **values: Any) -> list[RowT]:
        self._mapper.registry.configure()  # The ORM would, before it made its first row.
        rows = self._statement.rows(db, **values)
        return [self._adopt(db, dict(zip(self._names, row, strict=True))) for row in rows]

    def first(self, db: Db, **values: Any) -> RowT | None:
        return next(iter(self.all(db, **values)), None)

    def attach(self, db: Db, row: RowT) -> None:
        """Make a row that a `Statement` has inserted the session's own."""
        key = tuple(getattr(row, name) for name in self._key)
        if undone := self._known(db, key):  # Its insert was rolled back, and its number is reused.
            db.expunge(undone)
        make_transient_to_detached(row)
        db.add(row)

    def _known(self, db: Db, key: tuple[Any, ...]) -> RowT | None:
        return db.identity_map.get(self._mapper.identity_key_from_primary_key(key))

    def _adopt(self, db: Db, values: dict[str, Any]) -> RowT:
        if known := self._known(db, tuple(values[name] for name in self._key)):
            return known
        row: RowT = self._mapper.class_manager.new_instance()
        row.__dict__.update(values, **{name: kind(values[name]) for name, kind in self._converted})
        make_transient_to_detached(row)
        db.add(row)
        return row


class ByKey(Lookup[RowT]):
    """As `Session.get`, but a row that is missing is looked for only once in a unit of work."""

    def __init__(self, model: type[RowT]) -> None:
        key = inspect(model, raiseerr=True).primary_key
        super().__init__(model, *(column == bindparam(column.name) for column in key))

    def get(self, db: Db, *key: Any) -> RowT | None:
        if known := self._known(db, key):
            return known
        db.flush()
        missing = db.info.setdefault(self, set())
        if (known := self._known(db, key)) or key in missing:
            return known
        if not (found := self.first(db, **dict(zip(self._key, key, strict=True)))):
            missing.add(key)
        return found


@event.listens_for(Db, "after_attach")
def _keep(db: Db, row: SQLModel) -> None:
    """Keep a row alive, since the session holds rows weakly and would read it again."""
    db.info.setdefault("kept", []).append(row)
