"""What people thought of answers."""

from typing import Literal

from sqlalchemy import Index, String
from sqlmodel import Field

from storage.tables.row import Row

Rating = Literal["up", "down"]


class Feedback(Row, table=True):
    """One person's latest rating of one turn. It is deleted with the turn."""

    __tablename__ = "feedback"
    __table_args__ = (Index("ix_feedback_person", "person", "rated_at"),)

    turn_id: str = Field(foreign_key="turns.id", ondelete="CASCADE", primary_key=True)
    person: str = Field(primary_key=True)
    rating: Rating = Field(sa_type=String)
    comment: str = ""
    rated_at: float
