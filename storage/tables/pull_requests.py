"""The pull requests that the bot follows, and what has happened on them."""

from typing import Literal

from sqlalchemy import Index, String
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class FollowedPullRequest(Row, table=True):
    """It is kept after its end, so that a squashed commit can still be traced to its turns."""

    __tablename__ = "pull_requests"
    __table_args__ = (Index("ix_pull_requests_number", "api_url", "repository", "number"),)

    id: str = Field(default_factory=new_id, primary_key=True)
    state: Literal["open", "merged", "closed", "dropped"] = Field(sa_type=String, index=True)
    """One that is `dropped` is no longer followed, but may be open."""
    workspace: str
    kind: str
    api_url: str
    repository: str
    number: int
    url: str
    session_id: str = Field(index=True)
    bot: str
    chat: str
    thread: str | None
    """Where its card is."""
    opener: str
    """The person whose rights and budget its turns use."""
    commit: str
    """The head's last known commit."""
    merge_commit: str | None = Field(default=None, index=True)
    seen: bytes
    """The pull request, its checks and its verdicts, as they were last read."""
    progress: bytes
    """How far the bot is with what has happened on it."""
    created_at: float
    ended_at: float | None = None


class ForgeEvent(Row, table=True):
    """A failed check, a review or a conflict. Its key keeps it from acting twice."""

    __tablename__ = "forge_events"

    pull_request_id: str = Field(
        primary_key=True, foreign_key="pull_requests.id", ondelete="CASCADE"
    )
    key: str = Field(primary_key=True)
    body: bytes | None
    """None once it has been dealt with, or if it calls for nothing."""
    at: float
