"""The jobs and the timers that agents wait for."""

from typing import Literal

from sqlalchemy import String
from sqlmodel import Field

from storage.tables.row import Row

WaitOutcome = Literal[
    "due", "exited", "not_started", "timed_out", "host_ended", "confined", "lost", "stopped"
]


class Wait(Row, table=True):
    __tablename__ = "waits"

    id: str = Field(primary_key=True)
    turn_id: str = Field(foreign_key="turns.id", ondelete="CASCADE", index=True)
    """The turn that began it."""
    what: str
    """A job's command, or the note that an agent left with a timer."""
    boot: str | None = None
    """The run of the host that has the job. A timer has none."""
    created_at: float
    due_at: float
    """When a timer is due, or when a job that its host has not reported is given up."""
    outcome: WaitOutcome | None = Field(default=None, sa_type=String, index=True)
    """None while it is open."""
    status: int | None = None
    """A job's exit status."""
    waking_id: str | None = Field(default=None, index=True)
    """The turn in which the agent is told how it ended."""

    @property
    def is_job(self) -> bool:
        return self.boot is not None
