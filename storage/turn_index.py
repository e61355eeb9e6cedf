"""The full-text index of turns: FTS5 on SQLite, and a `tsvector` with GIN on PostgreSQL.

A term is a digest of lower-case letters and digits, which both databases take as it is. A turn's
terms are spread over rows of a bounded size, which are deleted with the turn. All of it can be
made again from the turns, so it is no part of `whole_schema`, and is never copied or merged.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, column, delete, exists, func, select, table, text
from sqlmodel import Session as Db
from sqlmodel import col

from storage.tables import Session, Turn, TurnState

TERMS_IN_ROW = 1000
ROWS_OF_TURN = 4096
"""A row's id is its turn's `seq` times this, plus its number. So a lookup reads no other table."""
SEARCHED: tuple[TurnState, ...] = ("done", "failed", "stopped", "interrupted", "merged")

_INDEX = table("turn_index", column("id"), column("turn_seq"), column("turn_state"))
# Retention may have deleted the turn since it was read, and SQLite may have reused its `seq`.
_ADD = (
    "INSERT INTO turn_index (id, turn_seq, turn_state, terms) "
    "SELECT :id, seq, :state, {terms} FROM turns WHERE id = :turn AND seq = :seq"
)
_ADDS = {
    "sqlite": text(_ADD.format(terms=":terms")),
    "postgresql": text(_ADD.format(terms="CAST(:terms AS tsvector)")),
}
_LOOKUPS = {
    "sqlite": text("SELECT rowid FROM turn_index_fts WHERE turn_index_fts MATCH :term"),
    "postgresql": text("SELECT id FROM turn_index WHERE terms @@ CAST(:term AS tsquery)"),
}

ROW_COUNT = select(func.count()).where(_INDEX.c.turn_seq == Turn.seq).scalar_subquery()
"""How many rows a turn has in the index."""


@dataclass(frozen=True, slots=True)
class Scope:
    """The turns of one chat and its threads. With `guest`, only those of that guest's sessions.

    Stored jobs hold it, so its fields keep their names.
    """

    bot: str
    chat: str
    guest: str | None = None

    @property
    def conditions(self) -> list[ColumnElement[bool]]:
        here = [col(Session.bot) == self.bot, col(Session.chat) == self.chat]
        theirs = [] if self.guest is None else [col(Session.guest) == self.guest]
        return [*here, *theirs, col(Turn.state).in_(SEARCHED)]


@dataclass(frozen=True, slots=True)
class IndexRow:
    turn: str
    seq: int
    number: int
    terms: Sequence[str]
    state: TurnState | None
    """Set in a turn's last row, to say that the turn is indexed as it was in this state."""


def is_own_table(name: str) -> bool:
    return name.startswith(_INDEX.name)


def listing(db: Db, scope: Scope) -> dict[int, bool]:
    """Whether each turn in the scope is indexed, by `seq`. On SQLite this reads only indexes."""
    is_indexed = exists().where(_INDEX.c.turn_seq == Turn.seq, _INDEX.c.turn_state == Turn.state)
    found = select(col(Turn.seq), is_indexed).join_from(Turn, Session).where(*scope.conditions)
    return {seq: bool(is_there) for seq, is_there in db.connection().execute(found).all()}


def turn_in(db: Db, scope: Scope, which: int | str) -> Turn | None:
    """The turn with this `seq` or this id, if it is in the scope."""
    is_it = col(Turn.seq) == which if isinstance(which, int) else col(Turn.id) == which
    return db.scalar(select(Turn).join(Session).where(is_it, *scope.conditions))


def rows_of(turn: Turn, terms: Sequence[str]) -> Iterator[IndexRow]:
    """The rows that index a turn, to be stored in this order."""
    starts = range(0, len(terms) or 1, TERMS_IN_ROW)[:ROWS_OF_TURN]
    for number, start in enumerate(starts):
        state = turn.state if start == starts[-1] else None
        yield IndexRow(turn.id, turn.seq, number, terms[start : start + TERMS_IN_ROW], state)


def store(db: Db, row: IndexRow) -> None:
    """Store a row, in the place of any that an earlier attempt has left."""
    connection, row_id = db.connection(), row.seq * ROWS_OF_TURN + row.number
    connection.execute(delete(_INDEX).where(_INDEX.c.id == row_id))
    values = {"turn": row.turn, "seq": row.seq, "state": row.state, "terms": " ".join(row.terms)}
    connection.execute(_ADDS[connection.dialect.name], {"id": row_id, **values})


def turns_with(db: Db, term: str) -> set[int]:
    """The `seq` of each turn that has a term."""
    connection = db.connection()
    found = connection.scalars(_LOOKUPS[connection.dialect.name], {"term": term}).all()
    return {row_id // ROWS_OF_TURN for row_id in found}
