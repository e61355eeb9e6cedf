"""Queries that lead from a commit to the turns, the pull request and the flows behind it."""

from collections.abc import Collection

from sqlmodel import Session as Db
from sqlmodel import col, select

from storage.tables import PersonName, Session, Turn
from storage.tables.flows import Flow
from storage.tables.pull_requests import FollowedPullRequest


def turns_among(db: Db, ids: Collection[str]) -> list[Turn]:
    return list(db.exec(select(Turn).where(col(Turn.id).in_(ids)).order_by(col(Turn.seq))))


def started_in(db: Db, sessions: Collection[str], *, before: float, limit: int) -> list[Turn]:
    """The latest turns of these sessions."""
    theirs = select(Turn).where(col(Turn.session_id).in_(sessions), col(Turn.started_at) < before)
    return list(db.exec(theirs.order_by(col(Turn.seq).desc()).limit(limit)))


def last_ended(db: Db, workspace: str | None, *, before: float, limit: int) -> list[Turn]:
    """The latest turns in a workspace, or else in any."""
    ended = select(Turn).where(col(Turn.ended_at) < before)
    if workspace:
        ended = ended.join(Session).where(Session.workspace == workspace)
    return list(db.exec(ended.order_by(col(Turn.ended_at).desc()).limit(limit)))


def merged_as(db: Db, commit: str) -> FollowedPullRequest | None:
    found = select(FollowedPullRequest).filter_by(merge_commit=commit, state="merged")
    return db.exec(found).first()


def first_merged(db: Db, session_id: str, *, after: float) -> FollowedPullRequest | None:
    ended_at = col(FollowedPullRequest.ended_at)
    found = select(FollowedPullRequest).filter_by(session_id=session_id, state="merged")
    return db.exec(found.where(ended_at >= after).order_by(ended_at)).first()


def ended_flows(db: Db, session: Session, *, after: float, limit: int) -> list[Flow]:
    """The first flows that began in a session's chat after a time, and have ended."""
    found = select(Flow).filter_by(bot=session.bot, chat=session.chat, state="ended")
    return list(db.exec(found.where(Flow.created_at >= after).order_by(col(Flow.seq)).limit(limit)))


def name_of(db: Db, bot: str, person: str) -> str:
    return db.exec(select(PersonName.name).filter_by(bot=bot, person=person)).first() or person
