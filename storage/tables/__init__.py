"""Every table. Times are Unix seconds; a `bytes` column holds JSON that `bot` gives meaning to."""

from storage.tables import (
    alerts,
    catch_up,
    console,
    feedback,
    flows,
    hosts,
    names,
    plugins,
    schedules,
    teams,
    triggers,
)
from storage.tables.chats import ChatSettings, FailedChange, Picker, SessionGroup
from storage.tables.ids import new_id
from storage.tables.people import AccessRequest, AuditEntry, Budget, Grant, Listed
from storage.tables.traffic import Document, Inbound, Job, Outbound
from storage.tables.turns import (
    Approval,
    Session,
    ToolCall,
    Turn,
    TurnState,
    Verdict,
    WorkspaceRule,
)

__all__ = [
    "AccessRequest",
    "Approval",
    "AuditEntry",
    "Budget",
    "ChatSettings",
    "Document",
    "FailedChange",
    "Grant",
    "Inbound",
    "Job",
    "Listed",
    "Outbound",
    "Picker",
    "Session",
    "SessionGroup",
    "ToolCall",
    "Turn",
    "TurnState",
    "Verdict",
    "WorkspaceRule",
    "alerts",
    "catch_up",
    "console",
    "feedback",
    "flows",
    "hosts",
    "names",
    "new_id",
    "plugins",
    "schedules",
    "teams",
    "triggers",
]
