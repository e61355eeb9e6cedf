"""Undone turns, and the point that a conversation is rewound to."""

import sqlalchemy as sa
from alembic import op

revision = "0030"
down_revision = "0029"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("resume_at", sa.String()))
    turn = sa.ForeignKey("turns.id", ondelete="CASCADE")
    op.create_table(
        "undos",
        sa.Column("turn_id", sa.String(), turn, primary_key=True),
        sa.Column("session_id", sa.String(), nullable=False, index=True),
        sa.Column("is_undone", sa.Boolean(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("rewind", sa.LargeBinary()),
        sa.Column("is_pending", sa.Boolean(), nullable=False),
        sa.Column("held", sa.String(), nullable=False),
    )
