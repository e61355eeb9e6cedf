"""The turn that met a usage limit, and the one that continues it."""

from bot.base.codec import decode
from bot.core.transaction import Transaction
from bot.link.messages import Failure, Result
from bot.sessions import card, fallback, follow_ups, queue
from bot.sessions.hooks import Ended
from storage import turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

_AGAIN = "A usage limit kept you from starting on this until now."


def failure_of(turn: Turn) -> Failure | None:
    return decode(turn.result, Result).failure if turn.state == "failed" and turn.result else None


def latest(tx: Transaction, session: Session) -> Turn | None:
    """The session's last turn that ran, if it met a limit and no other agent has taken over."""
    for turn in turns.last_started(tx.db, session.id, limit=1):
        is_stranded = turn.agent == session.agent and not fallback.successor(tx, session, turn)
        if (failure := failure_of(turn)) and failure.kind == "usage_limit" and is_stranded:
            return turn if session.state == "open" else None
    return None


def is_continued(tx: Transaction, failed: Turn) -> bool:
    """Whether a person has continued a session's `latest` turn, or it waits again by itself."""
    line = turns.unfinished(tx.db, failed.session_id)
    return bool(failed.continued_by) or any(turn.origin is Origin.CONTINUE for turn in line)


def wait_again(tx: Transaction, ended: Ended) -> None:
    """Put a turn that tried too early back in line, if the model never answered it."""
    turn, result = ended.turn, ended.result
    has_begun = result.tokens or result.text or (result.changes and result.changes.count)
    if not (has_begun or turn.command or turn.stopped_by) and latest(tx, ended.session) is turn:
        follow_ups.add(tx, turn, Origin.CONTINUE, _AGAIN)


def drop_overtaken(tx: Transaction, turn: Turn) -> bool:
    """Withdraw a continuation that another turn goes past, since the session then moves on."""
    if turn.position < 0 and turn.origin is not Origin.CONTINUE:
        failed = latest(tx, tx.db.get_one(Session, turn.session_id))
        for other in turns.unfinished(tx.db, turn.session_id) if failed else ():
            if other.origin is Origin.CONTINUE:
                queue.stop(tx, other, turn.asker)
    return False


def offer_again(tx: Transaction, ended: Ended) -> None:
    """Give a failed turn its buttons back, if its continuation has ended without running."""
    if ended.turn.origin is not Origin.CONTINUE or ended.turn.started_at:
        return
    if failed := latest(tx, ended.session):
        failed.continued_by = None
        card.draw(tx, failed)
