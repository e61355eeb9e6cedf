"""The pull requests that are followed, their events, and the addresses of commits' authors."""

import sqlalchemy as sa
from alembic import op

revision = "0034"
down_revision = "0033"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("pull_request", sa.Integer()))
    op.add_column(
        "turns", sa.Column("is_briefed", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("person_names", sa.Column("email", sa.String()))
    texts = "workspace", "kind", "api_url", "repository", "url", "bot", "chat", "opener", "commit"
    op.create_table(
        "pull_requests",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("state", sa.String(), nullable=False, index=True),
        *(sa.Column(name, sa.String(), nullable=False) for name in texts),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("session_id", sa.String(), nullable=False, index=True),
        sa.Column("thread", sa.String()),
        sa.Column("merge_commit", sa.String(), index=True),
        sa.Column("seen", sa.LargeBinary(), nullable=False),
        sa.Column("progress", sa.LargeBinary(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("ended_at", sa.Float()),
    )
    op.create_index("ix_pull_requests_number", "pull_requests", ["api_url", "repository", "number"])
    parent = sa.ForeignKey("pull_requests.id", ondelete="CASCADE")
    op.create_table(
        "forge_events",
        sa.Column("pull_request_id", sa.String(), parent, primary_key=True),
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("body", sa.LargeBinary()),
        sa.Column("at", sa.Float(), nullable=False),
    )
