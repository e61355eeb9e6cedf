"""A line in the log when a turn starts, and one when it ends. Neither holds anyone's text."""

import logging

from bot.core.transaction import Transaction
from storage.tables import Session, Turn

log = logging.getLogger(__name__)


def note(tx: Transaction, session: Session, turn: Turn, *, failure: str | None = None) -> None:
    fields: dict[str, object] = {
        "session": session.id,
        "turn": turn.id,
        "bot": session.bot,
        "agent": session.agent,
        "host": session.host,
        "asker": turn.asker,
    }
    if turn.ended_at:
        seconds = round(turn.run_seconds or 0.0, 3)
        fields |= {"state": turn.state, "failure": failure, "seconds": seconds}
        fields |= {"tokens": turn.tokens, "cost": turn.cost}
    tx.then(log.info, "Turn ended" if turn.ended_at else "Turn started", extra=fields)
