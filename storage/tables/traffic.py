"""Tables for what comes in and goes out, for stored jobs and for connectors' documents."""

from typing import Literal

from sqlalchemy import Index, String, UniqueConstraint
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Inbound(Row, table=True):
    """An event that was acknowledged. The row outlives its body, to recognise a redelivery."""

    __tablename__ = "inbox"
    __table_args__ = (UniqueConstraint("bot", "key", name="uq_inbox_key"),)

    seq: int = Field(default=None, primary_key=True)
    bot: str
    key: str
    chat: str
    sender: str
    kind: str
    body: bytes
    received_at: float
    outcome: str | None = Field(default=None, index=True)
    """What the router decided; None until it has."""


class Talk(Row, table=True):
    """A message beside a session that asked the bot for nothing. The next turn is told of it."""

    __tablename__ = "talk"
    __table_args__ = (Index("ix_talk_place", "bot", "chat", "thread"),)

    seq: int = Field(default=None, primary_key=True)
    bot: str
    chat: str
    thread: str
    """Empty for the session of a whole chat."""
    message: str
    body: bytes
    told: str = ""
    """The turns that were told of it, a line each."""
    heard_at: float


class RequestReaction(Row, table=True):
    """Ties the reaction on a person's message to a turn whose end it is to show."""

    __tablename__ = "reactions"

    turn_id: str = Field(primary_key=True, foreign_key="turns.id", ondelete="CASCADE")
    chat: str = Field(primary_key=True)
    message: str = Field(primary_key=True)
    shown: str | None = None
    """The ending that the message was last given. A turn that continues its work replaces that."""
    is_due: bool = Field(default=True, index=True)


class Outbound(Row, table=True):
    """One message of ours, and what it should say. Each new revision is an edit to send."""

    __tablename__ = "outbox"

    seq: int = Field(default=None, primary_key=True)
    key: str = Field(unique=True)
    bot: str
    address: bytes
    content: bytes
    follows: int | None = None
    """The row that this one continues, and is sent right after."""
    revision: int = 1
    state: Literal["pending", "live", "sent", "failed"] = Field(sa_type=String, index=True)
    """`live` is sent and expects more edits."""
    message: str | None = Field(default=None, index=True)
    """The platform's id for it."""
    sent: bytes | None = None
    """All that the connector needs to edit it."""
    text_apart: str | None = None
    """The digest of a text that the card did not get through with, and that is sent on its own.

    Once it has arrived, a space and its form follow: `text` or `file`.
    """
    upload: bytes | None = None
    """For a file: all that the connector needs to delete it."""
    shown_action: str | None = None
    shown_at: float | None = None
    """The action of the first button that people can see, and since when they can."""
    error: str | None = None
    created_at: float
    not_before: float = 0


class Job(Row, table=True):
    """Work that is too slow for a transaction, or not yet due. It is deleted with its effects."""

    __tablename__ = "jobs"

    id: str = Field(default_factory=new_id, primary_key=True)
    kind: str
    body: bytes
    due_at: float = Field(index=True)
    """When it is due, on a clock that is behind Unix time by the mark `skipped`."""
    lane: str = ""
    bot: str | None = None
    """With `person` and `address`: who waits for it, and where they are told if it fails."""
    person: str | None = None
    address: bytes | None = None
    turn_id: str | None = Field(default=None, index=True)
    """The turn that cannot go on without it."""
    failures: int = 0
    outage_since: float | None = None
    """When it began to wait for a platform or a host, on the clock of `due_at`."""
    holds: str | None = Field(default=None, index=True)
    """The person whose later events to that bot wait in the inbox until the job is done."""


class Document(Row, table=True):
    """What a connector or a feature keeps for itself, such as the web chat's history."""

    __tablename__ = "documents"
    __table_args__ = (
        UniqueConstraint("owner", "collection", "key", name="uq_documents_key"),
        Index("ix_documents_order", "owner", "collection", "seq"),
        Index("ix_documents_age", "owner", "written_at", "collection"),
    )

    seq: int = Field(default=None, primary_key=True)
    owner: str
    collection: str
    key: str
    value: bytes
    written_at: float = 0
