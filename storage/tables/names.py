"""What the names of bot.yaml stood for when they were last read."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Named(Row, table=True):
    """A bot or an agent. Every other table refers to it by `name`, and follows a change of that."""

    __tablename__ = "names"

    id: str = Field(default_factory=new_id, primary_key=True)
    kind: Literal["bot", "agent"] = Field(sa_type=String)
    name: str
    first_name: str
    """Its original name, by which a backup that is older than this row knows it."""
    family: str
    """A bot's platform, or a digest of the program that an agent runs."""
    identity: str = ""
    """A bot's id on its platform, if its connector tells it."""
    fingerprint: str
    """A digest of a bot's credentials, or of all of an agent's settings."""
    created_at: float
