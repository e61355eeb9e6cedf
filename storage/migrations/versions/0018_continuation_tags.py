"""Plugins' waiting calls name what follows from them by a fixed tag, and not by a Python class."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"

_TAGS = {
    "BeforeTurn": "before_turn",
    "Vetting": "policy_check",
    "ToolUse": "tool_result",
    "Reply": "plugin_reply",
    "Remark": "plugin_remark",
    "ByHand": "manual_run",
    "Run": "scheduled_run",
}


def upgrade() -> None:
    op.alter_column("plugin_calls", "sequel", new_column_name="continuation")
    change = sa.text("UPDATE plugin_calls SET continuation = :tag WHERE continuation = :name")
    for name, tag in _TAGS.items():
        op.execute(change.bindparams(name=name, tag=tag))
