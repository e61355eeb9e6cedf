"""Which report of a parked turn's spend was counted last."""

import sqlalchemy as sa
from alembic import op

revision = "0026"
down_revision = "0025"


def upgrade() -> None:
    op.add_column("turns", sa.Column("agent_ended_at", sa.Float()))
