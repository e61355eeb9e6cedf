"""Whether others than owners can speak where a turn was asked, and whether any were confined."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.add_column(
        "turns", sa.Column("is_shared", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "INSERT INTO marks (name, value) SELECT 'confined', 1"
        " WHERE EXISTS (SELECT 1 FROM sessions WHERE sandbox IS NOT NULL)"
    )
