"""The facts that people have told the bot to remember, and what each session was told of them."""

import sqlalchemy as sa
from alembic import op

revision = "0038"
down_revision = "0037"


def upgrade() -> None:
    for name in ("is_direct", "has_outside_code"):
        op.add_column(
            "sessions", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    # It is not known here whose branch a session has checked out, so all count as an outsider's.
    op.execute("UPDATE sessions SET has_outside_code = true WHERE pull_request IS NOT NULL")
    op.add_column("sessions", sa.Column("told_facts", sa.LargeBinary()))
    op.create_table(
        "facts",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("scope", "bot", "text")),
        sa.Column("chat", sa.String(), nullable=False, index=True),
        sa.Column("workspace", sa.String(), index=True),
        sa.Column("author", sa.String(), nullable=False, index=True),
        sa.Column("agent", sa.String()),
        sa.Column("created_at", sa.Float(), nullable=False),
    )
