"""Parked turns, and what a schedule's runs may do."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"


def upgrade() -> None:
    op.add_column("turns", sa.Column("parked_at", sa.Float()))
    op.add_column("turns", sa.Column("parked_until", sa.Float()))
    op.add_column("turns", sa.Column("parked_for", sa.Float(), nullable=False, server_default="0"))
    op.add_column("approvals", sa.Column("digest", sa.String(), nullable=False, server_default=""))
    op.add_column(
        "approvals", sa.Column("is_held", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    for name in ("mode", "mode_chosen_over", "settled_for"):
        op.add_column("schedules", sa.Column(name, sa.String()))
    op.add_column("schedules", sa.Column("rules", sa.String(), nullable=False, server_default=""))
