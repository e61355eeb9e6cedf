"""Turns that people have undone."""

from sqlmodel import Field

from storage.tables.row import Row


class Undo(Row, table=True):
    """The latest undo or redo of one turn. It is deleted with the turn."""

    __tablename__ = "undos"

    turn_id: str = Field(foreign_key="turns.id", ondelete="CASCADE", primary_key=True)
    session_id: str = Field(index=True)
    is_undone: bool = False
    by: str = ""
    at: float = 0
    note: str = ""
    """What the agent is told with its next turn."""
    rewind: bytes | None = None
    """Set while the turn is not part of the conversation: where that stood before and after."""
    is_pending: bool = False
    """The host is at work on the files."""
    held: str = ""
    """The turns that wait for that, a line each."""
