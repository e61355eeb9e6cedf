"""Queries on stored jobs."""

from collections.abc import Collection

from sqlmodel import Session as Db
from sqlmodel import col, delete, select

from storage.tables import Job


def upcoming(
    db: Db, *, besides: Collection[str], kinds: Collection[str] | None, limit: int
) -> list[Job]:
    others = select(Job).where(col(Job.id).not_in(besides))
    others = others if kinds is None else others.where(col(Job.kind).in_(kinds))
    return list(db.exec(others.order_by(col(Job.due_at)).limit(limit)))


def remove(db: Db, job_id: str) -> None:
    db.exec(delete(Job).where(col(Job.id) == job_id))


def any_of(db: Db, kind: str) -> bool:
    return db.exec(select(Job.id).where(Job.kind == kind).limit(1)).first() is not None


def has_equal(db: Db, job: Job) -> bool:
    return bool(db.exec(select(Job.id).where(Job.kind == job.kind, Job.body == job.body)).first())


def remove_equal(db: Db, job: Job) -> None:
    db.exec(delete(Job).where(col(Job.kind) == job.kind, col(Job.body) == job.body))


def remove_kind(db: Db, kind: str) -> None:
    db.exec(delete(Job).where(col(Job.kind) == kind))
