"""Tables for API tokens, and for what all triggers remember."""

from sqlmodel import Field

from storage.tables.row import Row


class ApiToken(Row, table=True):
    """An API token. The row is deleted when the token is revoked."""

    __tablename__ = "api_tokens"

    name: str = Field(primary_key=True)
    digest: str = Field(unique=True)
    """The token's SHA-256. The token itself is stored nowhere."""
    scope: bytes
    created_at: float
    expires_at: float | None = None
    used_at: float | None = None
    """When it last started a turn."""


class TriggerReceipt(Row, table=True):
    """An idempotency key or a delivery's id, and the turn that it started."""

    __tablename__ = "trigger_receipts"

    asker: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    digest: str
    """A digest of the request."""
    turn_id: str = Field(foreign_key="turns.id", index=True)


class WorkflowReceipt(Row, table=True):
    """A delivery's id, and the run of a workflow that it started."""

    __tablename__ = "workflow_receipts"

    asker: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    flow_id: str
    at: float


class TriggerMark(Row, table=True):
    """What a webhook or a watch remembers: an incident's session, or the time of an event."""

    __tablename__ = "trigger_marks"

    asker: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    session_id: str | None = Field(default=None, foreign_key="sessions.id")
    flow_id: str | None = None
    """The latest run of a workflow for the incident."""
    at: float
