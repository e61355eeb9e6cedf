"""Queries on remembered facts."""

from collections.abc import Collection

from sqlalchemy import bindparam, or_
from sqlmodel import Session as Db
from sqlmodel import col, func, select

from storage import marks
from storage.prepared import Lookup, among
from storage.tables.facts import PERSONAL, Fact

_IN_CHAT = (col(Fact.chat) == bindparam("chat")) & (col(Fact.scope) == "chat")
_OWN = (col(Fact.author) == bindparam("person")) & among(Fact.scope, PERSONAL)
_OF = Lookup(
    Fact,
    or_(
        (col(Fact.bot) == bindparam("bot")) & _IN_CHAT,
        (col(Fact.bot) == bindparam("bot")) & _OWN,
        col(Fact.workspace) == bindparam("workspace"),
    ),
    order=[Fact.number],
)


def was_any_kept(db: Db) -> bool:
    return bool(marks.get(db, marks.LAST_FACT))


def of(
    db: Db, bot: str, chat: str, *, workspace: str | None = None, person: str | None = None
) -> list[Fact]:
    """A chat's facts, a workspace's, and all of a person's own, oldest first."""
    return _OF.all(db, bot=bot, chat=chat, workspace=workspace, person=person)


def add(db: Db, fact: Fact) -> None:
    """Store a fact under the next number."""
    highest = db.exec(select(func.max(Fact.number))).one() or 0
    fact.number = max(int(marks.get(db, marks.LAST_FACT) or 0), highest) + 1
    marks.put(db, marks.LAST_FACT, fact.number)
    db.add(fact)


def still_kept(db: Db, numbers: Collection[int]) -> set[int]:
    return set(db.exec(select(Fact.number).where(col(Fact.number).in_(numbers))))
