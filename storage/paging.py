"""Pages of lists, newest first, at a cost that depends on neither table size nor filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import literal, select, tuple_
from sqlmodel import Session as Db

T = TypeVar("T")

Key = tuple[Any, ...]

WINDOW = 2000


@dataclass(frozen=True, slots=True)
class Span:
    """Which part of a list is wanted."""

    before: Key | None
    limit: int


@dataclass(frozen=True, slots=True)
class Page(Generic[T]):
    rows: list[T]
    next: Key | None
    """Where to go on. A page may be short, or even empty, and still not be the last."""


class BadKey(Exception):
    pass


def page(
    db: Db,
    query: Any,
    key: Sequence[Any],
    span: Span,
    *,
    within: Sequence[Any] = (),
    window: int = WINDOW,
) -> Page[Any]:
    """The matches among the next `window` rows. An index must cover `within` and then `key`."""
    bounds = [*within, tuple_(*key) < _values(key, span.before)] if span.before else [*within]
    order = [column.desc() for column in key]
    keys = select(*key).where(*bounds).order_by(*order)
    if floor := db.execute(keys.offset(window - 1).limit(1)).first():
        bounds.append(tuple_(*key) >= _values(key, tuple(floor)))
    query = query.add_columns(*(column.label(f"key_{n}") for n, column in enumerate(key)))
    found = db.execute(query.where(*bounds).order_by(*order).limit(span.limit + 1)).all()
    rows = found[: span.limit]
    last = rows[-1][-len(key) :] if len(found) > span.limit else floor
    return Page(list(rows), tuple(last) if last else None)


def _values(key: Sequence[Any], values: Key) -> Any:
    if len(values) != len(key) or not all(map(_fits, key, values)):
        raise BadKey
    return tuple_(*map(literal, values))


def _fits(column: Any, value: Any) -> bool:
    kind = getattr(column.type, "impl", column.type).python_type
    if type(value) is not kind:
        return False
    return "\0" not in value if isinstance(value, str) else abs(value) < 2**63
