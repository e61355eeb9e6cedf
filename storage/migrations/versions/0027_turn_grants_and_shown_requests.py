"""What Allow this turn covers, what was posted for a request, and since when a card shows it."""

import sqlalchemy as sa
from alembic import op

revision = "0027"
down_revision = "0026"


def upgrade() -> None:
    for name in ("is_ordinary", "leaves_sandbox", "has_reminder"):
        op.add_column(
            "approvals", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    op.add_column("approvals", sa.Column("posts", sa.String(), nullable=False, server_default=""))
    op.add_column("outbox", sa.Column("upload", sa.LargeBinary()))
    op.add_column("outbox", sa.Column("shown_action", sa.String()))
    op.add_column("outbox", sa.Column("shown_at", sa.Float()))
