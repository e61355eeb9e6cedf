"""Scheduled tasks."""

from sqlalchemy import Index
from sqlmodel import Field

from storage.tables.ids import new_id
from storage.tables.row import Row


class Schedule(Row, table=True):
    __tablename__ = "schedules"
    __table_args__ = (Index("ix_schedules_age", "created_at", "id"),)

    id: str = Field(default_factory=new_id, primary_key=True)
    name: str | None = Field(default=None, unique=True)
    """Its key in bot.yaml, if it is declared there."""
    declared_when: str | None = None
    """Its time and zone as bot.yaml last had them."""
    bot: str
    chat: str
    thread: str | None = None
    """Where its session lives. None also if each run has its own."""
    author: str | None = None
    """Whose rights and budget it runs with. Only bot.yaml may leave it out."""
    is_outsider: bool = False
    """The author is a bot or of another organisation, so no listed chat makes them a member."""
    task: str
    """The agent's request, or else the command that would start its workflow."""
    workflow: str | None = None
    inputs: bytes | None = None
    flow_id: str | None = None
    """The latest run of its workflow."""
    timing: bytes
    grace: float
    is_quiet: bool = False
    is_fresh: bool = False
    permissions: str | None = None
    """A mode that its runs are held to, however loose their session's is."""
    mode: str | None = None
    """The mode that someone chose for its runs, which may be looser than their session's."""
    mode_chosen_over: str | None = None
    """What bot.yaml said when someone chose `mode`. Only a stricter one overrules them."""
    rules: str = ""
    """What its runs may do without asking, a line each."""
    settled_for: str | None = None
    """The agent and the workspace for which `mode` and `rules` were chosen."""
    agent: str | None = None
    workspace: str | None = None
    checkout: bytes | None = None
    made_in: str | None = None
    """The turn whose agent made it."""
    depth: int = 0
    """How many scheduled runs in a row led to it."""
    next_at: float | None = Field(default=None, index=True)
    """None while it is paused, and once it is over."""
    trail: bytes | None = None
    skipped_until: float | None = None
    """A clock that is set back to before this brings skipped due times back."""
    paused_for: str | None = None
    failures: int = 0
    """How many runs in a row have failed."""
    last_result: str | None = None
    last_at: float | None = None
    created_at: float

    @property
    def is_over(self) -> bool:
        return not (self.next_at or self.paused_for)

    @property
    def source(self) -> str:
        """The `source` of this schedule's turns."""
        return f"schedule:{self.id}"
