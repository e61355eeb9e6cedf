"""The full-text index of turns. It starts empty, and a chat's first search fills its part."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import TSVECTOR

revision = "0036"
down_revision = "0035"

_FTS5 = (
    """CREATE VIRTUAL TABLE turn_index_fts USING fts5(
        terms, content=turn_index, content_rowid=id, tokenize=ascii, detail=none, columnsize=0
    )""",
    """CREATE TRIGGER turn_index_added AFTER INSERT ON turn_index BEGIN
        INSERT INTO turn_index_fts (rowid, terms) VALUES (new.id, new.terms);
    END""",
    """CREATE TRIGGER turn_index_removed AFTER DELETE ON turn_index BEGIN
        INSERT INTO turn_index_fts (turn_index_fts, rowid, terms)
        VALUES ('delete', old.id, old.terms);
    END""",
)
# The insert that fills the pending list also has to empty it, and the usual size is 4 MB.
_GIN = (
    "CREATE INDEX ix_turn_index_terms ON turn_index USING gin (terms)"
    " WITH (gin_pending_list_limit = 64)",
)


def upgrade() -> None:
    turn = sa.ForeignKey("turns.seq", ondelete="CASCADE")
    op.create_table(
        "turn_index",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=False),
        sa.Column("turn_seq", sa.Integer(), turn, nullable=False),
        sa.Column("turn_state", sa.String()),
        sa.Column("terms", sa.Text().with_variant(TSVECTOR(), "postgresql"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_turn_index_turn", "turn_index", ["turn_seq", "turn_state"])
    for statement in _FTS5 if op.get_bind().dialect.name == "sqlite" else _GIN:
        op.execute(statement)
