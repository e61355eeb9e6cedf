"""The usage limits that agents have reached."""

import sqlalchemy as sa
from alembic import op

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    op.create_table(
        "usage_limits",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("model", sa.String()),
        sa.Column("guest", sa.String()),
        sa.Column("since", sa.Float(), nullable=False),
        sa.Column("hit_at", sa.Float(), nullable=False),
        sa.Column("resets_at", sa.Float()),
        sa.Column("until", sa.Float(), nullable=False),
        sa.Column("trial", sa.String()),
    )
