"""An index that finds the turns which have ended lately."""

from alembic import op

revision = "0031"
down_revision = "0030"


def upgrade() -> None:
    op.create_index("ix_turns_ended_at", "turns", ["ended_at"])
