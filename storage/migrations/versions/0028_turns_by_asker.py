"""An index that finds a person's turns."""

from alembic import op

revision = "0028"
down_revision = "0027"


def upgrade() -> None:
    op.create_index("ix_turns_asker", "turns", ["asker", "seq"])
