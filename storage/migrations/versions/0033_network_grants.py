"""The hosts that a sandbox refused, and those that owners have allowed."""

import sqlalchemy as sa
from alembic import op

revision = "0033"
down_revision = "0032"


def upgrade() -> None:
    op.add_column("turns", sa.Column("refused_hosts", sa.LargeBinary()))
    session = sa.ForeignKey("sessions.id", ondelete="CASCADE")
    op.create_table(
        "network_grants",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("session_id", sa.String(), session, index=True),
        sa.Column("workspace", sa.String(), index=True),
        sa.Column("destination", sa.String(), nullable=False),
        sa.Column("address", sa.String(), nullable=False),
        sa.Column("by", sa.String(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
    )
