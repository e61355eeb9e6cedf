"""Choices of model and effort, and plans that wait for approval."""

import sqlalchemy as sa
from alembic import op

revision = "0025"
down_revision = "0024"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("effort", sa.String(), nullable=True))
    op.add_column("sessions", sa.Column("proposal", sa.String(), nullable=True))
    for table in ("sessions", "turns"):
        op.add_column(
            table, sa.Column("is_planning", sa.Boolean(), nullable=False, server_default=sa.false())
        )
    key = "bot", "chat", "thread", "person", "agent", "setting"
    op.create_table(
        "preferences",
        *(sa.Column(name, sa.String(), primary_key=True) for name in key),
        sa.Column("value", sa.String(), nullable=True),
    )
    op.create_table(
        "open_choices",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("bot", sa.String(), nullable=False),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
