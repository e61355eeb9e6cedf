"""The machines that run agents beside the gateway's own."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.row import Row


class Host(Row, table=True):
    """A remote host. The row is deleted when the host is removed."""

    __tablename__ = "hosts"

    name: str = Field(primary_key=True)
    public_key: str
    """The public key of its credential, which only its own file holds."""
    gateway_credential: str
    """The credential with which a gateway enters this host's NATS account."""
    reserved_for: str = ""
    """People's ids, separated by spaces."""
    drain: Literal["", "wait", "move"] = Field(default="", sa_type=String)
    """Set while it takes no work. It says whether its sessions' next turns wait or move."""
    offer: bytes | None = None
    """What it announced when it last joined."""
    is_expected: bool = False
    """Whether it has joined, and has not shut down cleanly."""
    created_at: float
