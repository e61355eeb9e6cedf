"""Whether people other than owners can speak where a turn was asked."""

import sqlalchemy as sa
from alembic import op

revision = "0032"
down_revision = "0031"


def upgrade() -> None:
    op.add_column(
        "turns", sa.Column("is_shared", sa.Boolean(), nullable=False, server_default=sa.false())
    )
