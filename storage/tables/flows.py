"""Reviews, races, merges and goals."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Flow(Row, table=True):
    __tablename__ = "flows"

    seq: int = Field(default=None, primary_key=True)
    id: str = Field(default_factory=new_id, unique=True)
    kind: str
    state: Literal["working", "waiting", "ended"] = Field(sa_type=String, index=True)
    """While it is `waiting`, no turn or request of it is under way."""
    bot: str
    chat: str
    thread: str | None
    """Where its card is."""
    asker: str
    session_id: str
    """The first of its sessions, which may since have been deleted unused."""
    host: str
    path: str
    """The workspace's path. With the host, it tells repositories apart."""
    plan: bytes
    progress: bytes
    created_at: float
