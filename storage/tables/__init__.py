"""The tables. Times are Unix seconds; a `bytes` column holds JSON that `bot` gives meaning to.

A table's class takes about 4 ms and 100 KiB, so only the core's are imported here.
"""

import pkgutil
from importlib import import_module

from sqlalchemy import MetaData
from sqlmodel import SQLModel

from storage.tables.chats import (
    ChatSettings,
    FailedChange,
    OpenChoice,
    Picker,
    Preference,
    SessionGroup,
)
from storage.tables.ids import new_id
from storage.tables.people import AccessRequest, AuditEntry, Budget, Grant, Listed, PersonName
from storage.tables.traffic import Document, Inbound, Job, Outbound, RequestReaction, Talk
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
    "OpenChoice",
    "Outbound",
    "PersonName",
    "Picker",
    "Preference",
    "RequestReaction",
    "Session",
    "SessionGroup",
    "Talk",
    "ToolCall",
    "Turn",
    "TurnState",
    "Verdict",
    "WorkspaceRule",
    "new_id",
    "whole_schema",
]


def whole_schema() -> MetaData:
    """Every table, for work on the whole database. `SQLModel.metadata` has only those imported."""
    for found in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{found.name}")
    return SQLModel.metadata
