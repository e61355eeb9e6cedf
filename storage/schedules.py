"""Queries on schedules, and on the turns and sessions that they made."""

from sqlalchemy.orm import aliased
from sqlmodel import Session as Db
from sqlmodel import col, delete, exists, func, or_, select, update

from storage.tables import Session, Turn
from storage.tables.flows import Flow
from storage.tables.schedules import Schedule
from storage.turns import UNFINISHED
from storage.waits import TURN_WAITS

_IS_OVER = col(Schedule.next_at).is_(None) & col(Schedule.paused_for).is_(None)


def of_source(db: Db, source: str | None) -> Schedule | None:
    kind, _, schedule_id = (source or "").partition(":")
    return db.get(Schedule, schedule_id) if kind == "schedule" else None


def of_flow(db: Db, flow_id: str) -> Schedule | None:
    """The schedule whose latest run this is."""
    return db.exec(select(Schedule).where(Schedule.flow_id == flow_id)).first()


def to_look_at(db: Db, now: float, *, limit: int) -> list[Schedule]:
    """The schedules that are due, and those for which the clock has been set back."""
    wanted = or_(col(Schedule.next_at) <= now, col(Schedule.skipped_until) > now)
    return list(
        db.exec(select(Schedule).where(wanted).order_by(col(Schedule.next_at)).limit(limit))
    )


def earliest(db: Db) -> tuple[float | None, bool]:
    """The next due time of all, and whether setting the clock back could make another."""
    both = select(func.min(Schedule.next_at), func.count(col(Schedule.skipped_until)))
    due, skipping = db.exec(both).one()
    return due, skipping > 0


def advance(db: Db, schedule: Schedule, *, due: float | None, to: float | None) -> bool:
    """Compare and set: a due time is taken once."""
    same = col(Schedule.id) == schedule.id, col(Schedule.next_at).is_not_distinct_from(due)
    return db.exec(update(Schedule).where(*same).values(next_at=to)).rowcount == 1


def of_bot(
    db: Db, bot: str, *, chat: str | None = None, author: str | None = None
) -> list[Schedule]:
    """A bot's schedules, the oldest first and the finished ones last."""
    found = select(Schedule).where(Schedule.bot == bot)
    found = found.where(Schedule.chat == chat) if chat else found
    found = found.where(Schedule.author == author) if author else found
    return list(db.exec(found.order_by(_IS_OVER, col(Schedule.created_at), col(Schedule.name))))


def declared(db: Db) -> list[Schedule]:
    return list(db.exec(select(Schedule).where(col(Schedule.name).is_not(None))))


def forget_finished(db: Db, *, before: float) -> None:
    """Delete old finished schedules, except declared ones, which would be declared anew."""
    old = _IS_OVER, col(Schedule.name).is_(None), col(Schedule.last_at) < before
    db.exec(delete(Schedule).where(*old))


def unfinished_runs(db: Db, schedule: Schedule) -> list[Turn]:
    """A schedule's turns that have not ended, or that wait for a job or a timer."""
    made = select(Turn).where(Turn.source == schedule.source)
    return list(db.exec(made.where(col(Turn.state).in_(UNFINISHED) | TURN_WAITS)))


def abandoned_sessions(db: Db, schedule: Schedule) -> list[Session]:
    """A schedule's open sessions in which no person spoke, nothing runs and nothing is due."""
    other = aliased(Turn)
    is_used = exists().where(
        col(other.session_id) == Session.id,
        or_(col(other.message).is_not(None), col(other.state).in_(UNFINISHED)),
    )
    is_awaited = exists().where(
        col(Schedule.bot) == Session.bot,
        col(Schedule.chat) == Session.chat,
        col(Schedule.thread) == Session.thread,
        ~_IS_OVER,
    )
    is_its = col(Turn.source) == schedule.source
    if schedule.flow_id:
        is_its |= col(Turn.session_id).in_(
            select(Flow.session_id).where(Flow.id == schedule.flow_id)
        )
    its = select(Session).join(Turn).where(is_its, Session.state == "open")
    return list(db.exec(its.where(~is_used, ~is_awaited).distinct()))
