"""The usage limits that agents have reached."""

from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Hold(Row, table=True):
    """Keeps an agent's turns on one host waiting. It is deleted when its limit is over."""

    __tablename__ = "usage_limits"

    id: str = Field(default_factory=new_id, primary_key=True)
    agent: str
    host: str
    model: str | None
    """The model as it was chosen, which is empty for the default. None stands for all."""
    guest: str | None
    """The guest whose turn met the limit. Then only that guest's turns wait."""
    since: float
    hit_at: float
    """When a turn last failed at the limit."""
    resets_at: float | None = None
    """What the agent said, if it said anything that can be true."""
    until: float
    """When one turn is let through, to see whether the limit is over."""
    trial: str | None = None
    """The session whose next turn a person has let through before that."""
