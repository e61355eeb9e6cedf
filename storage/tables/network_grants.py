"""The hosts that owners have allowed a sandbox to reach."""

from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class NetworkGrant(Row, table=True):
    """It is either a session's, and deleted with that, or a workspace's."""

    __tablename__ = "network_grants"

    id: str = Field(default_factory=new_id, primary_key=True)
    session_id: str | None = Field(
        default=None, foreign_key="sessions.id", ondelete="CASCADE", index=True
    )
    workspace: str | None = Field(default=None, index=True)
    """A workspace's name, or the path of a repository that was found under a root."""
    destination: str
    address: str = ""
    """The private address that it may have."""
    by: str
    at: float
