"""Tables that only the console reads."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.row import Row


class TurnStep(Row, table=True):
    """One tool call of a turn's agent."""

    __tablename__ = "turn_steps"

    turn_id: str = Field(foreign_key="turns.id", ondelete="CASCADE", primary_key=True)
    number: int = Field(primary_key=True)
    title: str
    state: Literal["running", "done", "failed"] = Field(sa_type=String)
    """It stays `running` if the turn ended first."""
    output: str


class SignIn(Row, table=True):
    """A link that `/console` sent, or the browser that it let in."""

    __tablename__ = "sign_ins"

    digest: str = Field(primary_key=True)
    """The secret's SHA-256."""
    kind: Literal["link", "browser"] = Field(sa_type=String)
    bot: str
    person: str
    name: str
    expires_at: float
