"""What the names of bots and agents stand for."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    texts = ("kind", "name", "first_name", "family", "identity", "fingerprint")
    op.create_table(
        "names",
        sa.Column("id", sa.String(), primary_key=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in texts),
        sa.Column("created_at", sa.Float(), nullable=False),
    )
