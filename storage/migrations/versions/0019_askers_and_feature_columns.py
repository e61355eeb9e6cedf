"""A turn says what kind its asker is, and what only teams or plugins read moves to their tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    kind = sa.Column("asker_kind", sa.String(), nullable=False, server_default="person")
    op.add_column("turns", kind)
    for name in ("token", "cli", "webhook", "watch", "schedule"):
        op.execute(f"UPDATE turns SET asker_kind = '{name}' WHERE asker LIKE '{name}:%'")

    _move("hand_offs", "parent IS NOT NULL", sa.Column("parent", sa.String(), nullable=False))
    _move(
        "team_contexts", "heard IS NOT NULL", sa.Column("heard", sa.LargeBinary(), nullable=False)
    )
    _move("hooked_turns", "is_hooked")
    op.create_index("ix_hand_offs_parent", "hand_offs", ["parent"])

    op.alter_column("turns", "is_all_clear", new_column_name="needs_no_answer")
    op.execute("UPDATE turns SET needs_no_answer = false WHERE needs_no_answer AND NOT is_quiet")
    op.execute("UPDATE turns SET needs_no_answer = true WHERE handed_to IS NOT NULL")
    op.drop_index("ix_turns_parent", "turns")
    for column in ("parent", "handed_to", "heard", "is_hooked"):
        op.drop_column("turns", column)


def _move(table: str, where: str, *columns: sa.Column[Any]) -> None:
    key = sa.ForeignKey("turns.id", ondelete="CASCADE")
    op.create_table(table, sa.Column("turn_id", sa.String(), key, primary_key=True), *columns)
    names = "".join(f", {column.name}" for column in columns)
    op.execute(f"INSERT INTO {table} (turn_id{names}) SELECT id{names} FROM turns WHERE {where}")
