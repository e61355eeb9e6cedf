"""A guest's own session, a turn's agent and estimated cost, and the folder that a rule is for."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("guest", sa.String()))
    op.add_column("workspace_rules", sa.Column("path", sa.String()))
    op.add_column("turns", sa.Column("agent", sa.String()))
    op.add_column(
        "turns", sa.Column("is_estimate", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("turns", sa.Column("background", sa.String()))
    op.create_index("ix_turns_background", "turns", ["background"])
    op.execute(
        "UPDATE turns SET agent = (SELECT agent FROM sessions WHERE id = turns.session_id) "
        "WHERE started_at IS NOT NULL"
    )
