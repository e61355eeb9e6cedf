"""Workflows that were saved from a chat, and the runs that schedules and webhooks have started."""

import sqlalchemy as sa
from alembic import op

revision = "0035"
down_revision = "0034"


def upgrade() -> None:
    op.add_column("schedules", sa.Column("workflow", sa.String()))
    op.add_column("schedules", sa.Column("inputs", sa.LargeBinary()))
    op.add_column("schedules", sa.Column("flow_id", sa.String()))
    op.add_column("trigger_marks", sa.Column("flow_id", sa.String()))
    op.create_table(
        "workflow_receipts",
        sa.Column("asker", sa.String(), primary_key=True),
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("flow_id", sa.String(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
    )
    op.create_table(
        "saved_workflows",
        sa.Column("name", sa.String(), primary_key=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("bot", sa.String(), nullable=False),
        sa.Column("saved_by", sa.String(), nullable=False),
        sa.Column("saved_at", sa.Float(), nullable=False),
    )
