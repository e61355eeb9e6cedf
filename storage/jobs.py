"""Queries on stored jobs."""

from typing import NamedTuple

from sqlalchemy import bindparam, func
from sqlmodel import Session as Db
from sqlmodel import col, delete, select

from storage.prepared import Lookup, Statement
from storage.tables import Job


class DueJob(NamedTuple):
    """A job that is due, with all that decides when it may start."""

    id: str
    lane: str
    bot: str | None
    person: str | None


_DUE = Statement(
    select(Job.id, Job.lane, Job.bot, Job.person)
    .where(col(Job.due_at) <= bindparam("now"))
    .order_by(col(Job.due_at))
)
_NEXT_DUE = Statement(select(func.min(Job.due_at)).where(col(Job.due_at) > bindparam("now")))
_BY_ID = Lookup(Job, Job.id == bindparam("id"))
_REMOVE = Statement(delete(Job).where(col(Job.id) == bindparam("id")))
_REMOVE_FOR = Statement(delete(Job).where(col(Job.turn_id) == bindparam("turn")))


def due(db: Db, now: float) -> list[DueJob]:
    return list(map(DueJob._make, _DUE.rows(db, now=now)))


def next_due(db: Db, now: float) -> float | None:
    at: float | None = _NEXT_DUE.rows(db, now=now)[0][0]
    return at


def get(db: Db, job_id: str) -> Job | None:
    return _BY_ID.first(db, id=job_id)


def remove(db: Db, job_id: str) -> bool:
    return _REMOVE.run(db, id=job_id) > 0


def remove_for(db: Db, turn: str) -> bool:
    return _REMOVE_FOR.run(db, turn=turn) > 0


def of_kind(db: Db, kind: str) -> list[Job]:
    return list(db.exec(select(Job).where(Job.kind == kind)))


def any_of(db: Db, kind: str) -> bool:
    return db.exec(select(Job.id).where(Job.kind == kind).limit(1)).first() is not None


def has_equal(db: Db, job: Job) -> bool:
    return bool(db.exec(select(Job.id).where(Job.kind == job.kind, Job.body == job.body)).first())


def remove_equal(db: Db, job: Job) -> None:
    db.exec(delete(Job).where(col(Job.kind) == job.kind, col(Job.body) == job.body))


def remove_kind(db: Db, kind: str) -> None:
    db.exec(delete(Job).where(col(Job.kind) == kind))
