"""The jobs and the timers that agents wait for."""

import sqlalchemy as sa
from alembic import op

revision = "0037"
down_revision = "0036"


def upgrade() -> None:
    parent = sa.ForeignKey("turns.id", ondelete="CASCADE")
    op.create_table(
        "waits",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("turn_id", sa.String(), parent, nullable=False, index=True),
        sa.Column("what", sa.String(), nullable=False),
        sa.Column("boot", sa.String()),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("due_at", sa.Float(), nullable=False),
        sa.Column("outcome", sa.String(), index=True),
        sa.Column("status", sa.Integer()),
        sa.Column("waking_id", sa.String(), index=True),
    )
