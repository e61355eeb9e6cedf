"""What turns have used. It is always summed from the turns, so nothing can be charged twice."""

from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, bindparam
from sqlmodel import Session as Db
from sqlmodel import col, func, or_, select

from storage.prepared import Lookup
from storage.tables import Budget, Session, SessionGroup, Turn
from storage.turns import SUMS, UNSTARTED

_BUDGETS = Lookup(Budget, Budget.bot == bindparam("bot"))
_COLUMNS: dict[str, Any] = {"person": Turn.asker, "agent": Turn.agent, "day": Turn.day}


@dataclass(frozen=True, slots=True)
class Spend:
    turns: int = 0
    tokens: int = 0
    dollars: float = 0
    priced_turns: int = 0
    """The turns whose cost is known or estimated."""
    is_estimate: bool = False


def by(
    db: Db,
    column: Literal["person", "agent", "day"],
    bot: str,
    *,
    since: str,
    person: str | None = None,
    chat: str | None = None,
) -> dict[str, Spend]:
    """The spend of the turns that started, from the day `since` on. A chat's groups count as it."""
    filters: list[ColumnElement[bool] | bool] = [Session.bot == bot, Turn.day >= since]
    filters += [Turn.asker == person] if person else []
    its_groups = select(SessionGroup.chat).where(
        SessionGroup.bot == bot, SessionGroup.born_in == chat
    )
    filters += [or_(Session.chat == chat, col(Session.chat).in_(its_groups))] if chat else []
    query = select(_COLUMNS[column], *SUMS).select_from(Turn).join(Session)
    query = query.where(col(Turn.started_at).is_not(None), *filters).group_by(_COLUMNS[column])
    return {
        name: Spend(turns, tokens, dollars or 0, priced, estimated > 0)
        for name, turns, tokens, dollars, priced, estimated in db.exec(query)
    }


def guest_turns(db: Db, bot: str, person: str, *, grant: str | None, day: str) -> int:
    """Count a guest's turns on a grant's quota, or else in a day. One that never ran is free."""
    period = (Turn.grant_id == grant,) if grant else (Turn.day == day, Turn.grant_id == grant)
    counts = or_(col(Turn.started_at).is_not(None), col(Turn.state).in_(UNSTARTED))
    theirs = Session.bot == bot, Turn.asker == person, Turn.role == "guest"
    query = select(func.count()).select_from(Turn).join(Session)
    return db.exec(query.where(*theirs, *period, counts)).one()


def budgets(db: Db, bot: str) -> list[Budget]:
    return _BUDGETS.all(db, bot=bot)
