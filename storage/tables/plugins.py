"""Tables for plugins' manifests, pending calls and stored values."""

from sqlmodel import Field

from storage.tables.row import Row


class PluginRecord(Row, table=True):
    __tablename__ = "plugins"

    name: str = Field(primary_key=True)
    manifest: bytes = b"{}"
    """What it declared when it last loaded."""
    jobs: bytes = b"{}"
    """When each of its jobs is due."""


class PluginCall(Row, table=True):
    """A call of a handler. It is deleted with the effects of its result."""

    __tablename__ = "plugin_calls"

    seq: int = Field(default=None, primary_key=True)
    plugin: str = Field(index=True)
    kind: str
    handler: str
    subject: bytes
    continuation: str
    """The tag of the class in `body`."""
    body: bytes
    is_started: bool = False


class PluginValue(Row, table=True):
    __tablename__ = "plugin_values"

    plugin: str = Field(primary_key=True)
    key: str = Field(primary_key=True)
    value: str
    """The value as JSON."""


class HookedTurn(Row, table=True):
    """A turn that plugins' `before_turn` hooks have been given."""

    __tablename__ = "hooked_turns"

    turn_id: str = Field(primary_key=True, foreign_key="turns.id", ondelete="CASCADE")
