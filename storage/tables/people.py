"""Tables for access, people's names, budgets and the audit log."""

from typing import Literal

from sqlalchemy import Index, String
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Grant(Row, table=True):
    """A role given in a chat, not in bot.yaml."""

    __tablename__ = "grants"

    bot: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    id: str = Field(default_factory=new_id)
    name: str
    role: str
    turns: int | None = None
    expires_at: float | None = None


class Listed(Row, table=True):
    """Someone whom an entry of `members`, such as a chat, stood for when it was last read."""

    __tablename__ = "roster"

    bot: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    entry: str = Field(primary_key=True)


class PersonName(Row, table=True):
    __tablename__ = "person_names"

    bot: str = Field(primary_key=True)
    person: str = Field(primary_key=True)
    name: str
    checked_at: float
    email: str | None = None
    """Empty if their profile shows none, and None until that has been read."""


class AccessRequest(Row, table=True):
    __tablename__ = "access_requests"
    __table_args__ = (Index("ix_access_requests_recent", "bot", "created_at"),)

    id: str = Field(default_factory=new_id, primary_key=True)
    bot: str
    person: str
    name: str
    is_external: bool
    chat: str
    thread: str | None
    answer: str | None = None
    answered_by: str | None = None
    created_at: float


class Budget(Row, table=True):
    """A limit on one day's spend."""

    __tablename__ = "budgets"

    bot: str = Field(primary_key=True)
    scope: Literal["person", "chat", "day"] = Field(sa_type=String, primary_key=True)
    subject: str = Field(primary_key=True)
    """A person's or a chat's id. Empty for the whole bot, or for each person without their own."""
    unit: Literal["tokens", "dollars"] = Field(sa_type=String)
    amount: float


class AuditEntry(Row, table=True):
    __tablename__ = "audit"
    __table_args__ = (Index("ix_audit_recent", "bot", "action", "at"),)

    seq: int = Field(default=None, primary_key=True)
    at: float
    bot: str
    chat: str
    actor: str
    action: str
    detail: str
