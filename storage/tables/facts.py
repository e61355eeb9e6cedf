"""The facts that people have told the bot to remember."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.row import Row

Scope = Literal["chat", "workspace", "me", "everywhere"]
"""The last two are personal: such a fact is only for its author's own requests."""
PERSONAL: tuple[Scope, ...] = ("me", "everywhere")


class Fact(Row, table=True):
    """A fact never changes, and its row is deleted when it is forgotten."""

    __tablename__ = "facts"

    number: int = Field(default=None, primary_key=True, sa_column_kwargs={"autoincrement": False})
    """No later fact gets the number of a forgotten one."""
    scope: Scope = Field(sa_type=String)
    bot: str
    chat: str = Field(index=True)
    """Where it was added."""
    workspace: str | None = Field(default=None, index=True)
    """For that scope alone: a workspace's name, or the path of a repository under a root."""
    text: str
    author: str = Field(index=True)
    """Who added it, or confirmed it."""
    agent: str | None = None
    """The agent that proposed it."""
    created_at: float

    @property
    def is_personal(self) -> bool:
        return self.scope in PERSONAL
