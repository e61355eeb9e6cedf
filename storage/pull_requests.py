"""Queries on followed pull requests and their events."""

from sqlmodel import Session as Db
from sqlmodel import col, select

from storage.tables.pull_requests import FollowedPullRequest, ForgeEvent

_IS_OPEN = FollowedPullRequest.state == "open"


def get(db: Db, pull_request_id: str) -> FollowedPullRequest | None:
    return db.get(FollowedPullRequest, pull_request_id)


def numbered(db: Db, api_url: str, repository: str, number: int) -> FollowedPullRequest | None:
    found = select(FollowedPullRequest).filter_by(
        api_url=api_url, repository=repository, number=number
    )
    return db.exec(found).first()


def all_open(db: Db) -> list[FollowedPullRequest]:
    return list(db.exec(select(FollowedPullRequest).where(_IS_OPEN)))


def open_for(db: Db, session_id: str) -> FollowedPullRequest | None:
    found = select(FollowedPullRequest).filter_by(session_id=session_id).where(_IS_OPEN)
    return db.exec(found).first()


def event_keys(db: Db, pull_request_id: str) -> set[str]:
    return set(db.exec(select(ForgeEvent.key).filter_by(pull_request_id=pull_request_id)))


def waiting_events(db: Db, pull_request_id: str) -> list[ForgeEvent]:
    """The events that nothing has been done about yet, oldest first."""
    waiting = select(ForgeEvent).filter_by(pull_request_id=pull_request_id)
    waiting = waiting.where(col(ForgeEvent.body).is_not(None))
    return list(db.exec(waiting.order_by(col(ForgeEvent.at), col(ForgeEvent.key))))
