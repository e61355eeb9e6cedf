"""Queries on the plans that wait for approval."""

from sqlmodel import Session as Db
from sqlmodel import col, select

from storage.tables import Session, Turn


def sessions_waiting_for(db: Db, bot: str, asker: str) -> list[str]:
    """The ids of the open sessions with a plan that this person has asked for."""
    with_plan = select(Session.id).join(Turn, col(Turn.id) == Session.proposal)
    return list(
        db.exec(with_plan.where(Session.bot == bot, Session.state == "open", Turn.asker == asker))
    )
