"""Commands that were to change a setting, and did not."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    key = ("bot", "chat", "person", "thread", "command")
    op.create_table(
        "failed_changes",
        *(sa.Column(name, sa.String(), primary_key=True) for name in key),
        sa.Column("is_for_chat", sa.Boolean(), nullable=False),
        sa.Column("notice", sa.String(), nullable=False),
        sa.Column("told_at", sa.Float()),
    )
