"""Tables for hand-offs, and for what team members have been told."""

from sqlmodel import Field

from storage.tables.row import Row


class HandOff(Row, table=True):
    __tablename__ = "hand_offs"

    turn_id: str = Field(primary_key=True, foreign_key="turns.id", ondelete="CASCADE")
    parent: str = Field(index=True)
    """The turn whose agent passed the work on. `turn_id` waits for its end."""


class TeamContext(Row, table=True):
    __tablename__ = "team_contexts"

    turn_id: str = Field(primary_key=True, foreign_key="turns.id", ondelete="CASCADE")
    heard: bytes
    """How far the turn was told what the rest of its team had said."""
