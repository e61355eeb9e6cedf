"""Sorts the sessions that guests have spoken in: a guest's own, or the members' but mixed."""

from alembic import op

revision = "0014"
down_revision = "0013"

_ITS_TURNS = "FROM turns WHERE turns.session_id = sessions.id"
_HAD_A_GUEST = f"EXISTS (SELECT 1 {_ITS_TURNS} AND role = 'guest' AND started_at IS NOT NULL)"
_HEARD_A_GUEST = """seat IS NOT NULL AND EXISTS (
    SELECT 1 FROM sessions AS mate JOIN turns ON turns.session_id = mate.id
    WHERE mate.bot = sessions.bot AND mate.chat = sessions.chat
    AND coalesce(mate.thread, '') = coalesce(sessions.thread, '')
    AND role = 'guest' AND started_at IS NOT NULL
)"""


def upgrade() -> None:
    # A first turn that is younger than its session may follow others that retention has deleted.
    op.execute(
        f"UPDATE sessions SET guest = (SELECT min(asker) {_ITS_TURNS}) "
        "WHERE guest IS NULL AND seat IS NULL "
        f"AND created_at = (SELECT min(turns.created_at) {_ITS_TURNS}) "
        f"AND 1 = (SELECT count(DISTINCT asker) {_ITS_TURNS}) "
        f"AND NOT EXISTS (SELECT 1 {_ITS_TURNS} AND role != 'guest')"
    )
    is_mixed = f"{_HAD_A_GUEST} OR {_HEARD_A_GUEST}"
    op.execute(f"UPDATE sessions SET guest = '' WHERE guest IS NULL AND ({is_mixed})")
