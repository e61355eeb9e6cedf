"""Tables for alerts and their mutes."""

from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Alert(Row, table=True):
    """An open alert. The row is deleted on recovery."""

    __tablename__ = "alerts"

    key: str = Field(primary_key=True)
    id: str = Field(default_factory=new_id, unique=True)
    kind: str
    subject: str
    bot: str | None
    """Whose owners are told. None for those of every bot."""
    values: bytes
    """What fills the blanks of its text: a JSON object of strings."""
    offers: bytes
    is_told: bool = False
    raised_at: float
    ends_at: float | None = None
    """When it expires, for a problem whose recovery may never show."""


class Mute(Row, table=True):
    __tablename__ = "mutes"

    kind: str = Field(primary_key=True)
    until: float | None
