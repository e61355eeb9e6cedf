"""Where a very long answer is kept whole, and which text of a card is sent apart from it."""

import sqlalchemy as sa
from alembic import op

revision = "0022"
down_revision = "0021"


def upgrade() -> None:
    op.add_column("turns", sa.Column("answer_file", sa.String()))
    op.create_index("ix_turns_answer_file", "turns", ["answer_file"])
    op.add_column("outbox", sa.Column("text_apart", sa.String()))
