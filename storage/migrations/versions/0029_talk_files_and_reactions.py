"""Talk between people, the files that a turn was given, and the reactions on requests."""

import sqlalchemy as sa
from alembic import op

revision = "0029"
down_revision = "0028"


def upgrade() -> None:
    op.add_column("turns", sa.Column("files", sa.LargeBinary()))
    op.create_table(
        "talk",
        sa.Column("seq", sa.Integer(), primary_key=True),
        sa.Column("bot", sa.String(), nullable=False),
        sa.Column("chat", sa.String(), nullable=False),
        sa.Column("thread", sa.String(), nullable=False),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("told", sa.String(), nullable=False),
        sa.Column("heard_at", sa.Float(), nullable=False),
    )
    op.create_index("ix_talk_place", "talk", ["bot", "chat", "thread"])
    turn = sa.ForeignKey("turns.id", ondelete="CASCADE")
    op.create_table(
        "reactions",
        sa.Column("turn_id", sa.String(), turn, primary_key=True),
        sa.Column("chat", sa.String(), primary_key=True),
        sa.Column("message", sa.String(), primary_key=True),
        sa.Column("shown", sa.String()),
        sa.Column("is_due", sa.Boolean(), nullable=False),
    )
    op.create_index("ix_reactions_is_due", "reactions", ["is_due"])
