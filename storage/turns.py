"""The queue of turns, and the only way that a turn changes state."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, bindparam, exists, insert
from sqlalchemy.orm.attributes import set_committed_value
from sqlmodel import Session as Db
from sqlmodel import case, col, func, select, update

from storage.prepared import ByKey, Lookup, Statement, among
from storage.tables import Approval, Session, ToolCall, Turn, TurnState, Verdict
from storage.tables.console import TurnStep

UNSTARTED: tuple[TurnState, ...] = ("preparing", "queued")
ACTIVE: tuple[TurnState, ...] = ("running", "waiting")
"""The states in which a turn holds a slot, and its folder."""
PARKED: tuple[TurnState, ...] = ("parked", "resuming")
"""A turn has started, and has given both up. It waits for a person, and then to get them back."""
STARTED = ACTIVE + PARKED
UNFINISHED = UNSTARTED + STARTED

COMES_FROM: dict[TurnState, tuple[TurnState, ...]] = {
    "preparing": ("queued",),
    "queued": ("preparing", "merged"),
    "merged": ("queued",),
    "running": ("queued", "waiting", "resuming"),
    "waiting": ("running",),
    "parked": ("running", "resuming"),
    "resuming": ("parked",),
    "done": STARTED,
    "stopped": STARTED,
    "interrupted": STARTED,
    "failed": UNFINISHED,
    "withdrawn": UNSTARTED,
}


_BY_SEQ = ByKey(Turn)
_BY_ID = Lookup(Turn, Turn.id == bindparam("id"))
_LINE = Lookup(
    Turn,
    Turn.session_id == bindparam("session"),
    among(Turn.state, UNFINISHED),
    order=(~among(Turn.state, ACTIVE), among(Turn.state, ["parked"]), Turn.position, Turn.seq),
)
_MERGED = Lookup(Turn, Turn.merged_into == bindparam("id"), order=[Turn.seq])
_APPROVALS = Lookup(Approval, Approval.turn_id == bindparam("id"), order=[Approval.asked_at])
_MOVES = {
    to: Statement(
        update(Turn).where(col(Turn.seq) == bindparam("which"), among(Turn.state, states))
    )
    for to, states in COMES_FROM.items()
}
_ADD = Statement(insert(Turn).inline())
_SEQ = Statement(select(Turn.seq).where(Turn.id == bindparam("id")))
_IS_HEARD = ~among(Turn.state, ("withdrawn", "failed"))
"""A turn may have failed before its agent got the prompt."""
_LAST_HEARD = Statement(
    select(Turn.message)
    .where(Turn.session_id == bindparam("session"), Turn.thread == bindparam("thread"))
    .where(col(Turn.message).is_not(None), _IS_HEARD)
    .order_by(col(Turn.seq).desc())
    .limit(1)
)

SUMS: Any = (
    func.count(col(Turn.started_at)),
    func.sum(Turn.tokens),
    func.sum(Turn.cost),
    func.count(col(Turn.cost)),
    func.count(case((col(Turn.is_estimate), 1))),
)
"""Started turns, their tokens and cost, how many have a cost, and how many an estimated one."""


def of_bot(bot: str) -> ColumnElement[bool]:
    """A bot's turns. Given a join, SQLite would begin with its sessions and read every turn."""
    return (
        exists().where(col(Session.id) == Turn.session_id, col(Session.bot) == bot).correlate(Turn)
    )


def add(db: Db, turn: Turn) -> None:
    _ADD.run(db, **turn.model_dump(exclude={"seq"}))
    [(turn.seq,)] = _SEQ.rows(db, id=turn.id)
    _BY_SEQ.attach(db, turn)


def move(db: Db, turn: Turn, to: TurnState, **values: Any) -> bool:
    """Change a turn's state by compare-and-set. False if it is past that point, and unchanged."""
    if not _MOVES[to].run(db, which=turn.seq, state=to, **values):
        return False
    for name, value in {"state": to, **values}.items():
        set_committed_value(turn, name, value)
    return True


def get(db: Db, turn_id: str) -> Turn | None:
    return _BY_ID.first(db, id=turn_id)


def numbered(db: Db, seq: int) -> Turn:
    turn = _BY_SEQ.get(db, seq)
    assert turn
    return turn


def active(db: Db, host: str) -> list[Turn]:
    there = select(Turn).join(Session).where(col(Turn.state).in_(ACTIVE), Session.host == host)
    return list(db.exec(there.order_by(col(Turn.seq))))


def parked(db: Db, host: str) -> list[Turn]:
    there = select(Turn).join(Session).where(col(Turn.state).in_(PARKED), Session.host == host)
    return list(db.exec(there.order_by(col(Turn.seq))))


def count_steps(db: Db, turn_id: str) -> int:
    return db.exec(select(func.max(TurnStep.number)).where(TurnStep.turn_id == turn_id)).one() or 0


def done_steps(db: Db, turn_id: str, limit: int) -> list[str]:
    """The titles of a turn's last steps that succeeded, in their order."""
    done = select(TurnStep.title).where(TurnStep.turn_id == turn_id, TurnStep.state == "done")
    return list(db.exec(done.order_by(col(TurnStep.number).desc()).limit(limit)))[::-1]


def with_background(db: Db) -> list[Turn]:
    return list(db.exec(select(Turn).where(col(Turn.background) > "")))


def count_active(db: Db, host: str) -> int:
    there = select(func.count()).join_from(Turn, Session).where(Session.host == host)
    return db.exec(there.where(col(Turn.state).in_(ACTIVE))).one()


def unfinished(db: Db, session_id: str) -> list[Turn]:
    """A session's unfinished turns, in the order in which they run. Parked ones come last."""
    return _LINE.all(db, session=session_id)


def is_busy(db: Db, session_id: str) -> bool:
    """Whether a session has a turn that runs or is about to. A parked one may wait for days."""
    return any(turn.state != "parked" for turn in unfinished(db, session_id))


def of_session(db: Db, session_id: str) -> list[Turn]:
    return list(db.exec(select(Turn).where(Turn.session_id == session_id).order_by(col(Turn.seq))))


def busy_threads(db: Db, bot: str) -> list[tuple[str, str, str, str]]:
    """The chat, thread, state and asker of the unfinished turns that show in threads, in order."""
    its: Any = Session.chat, Turn.thread, Turn.state, Turn.asker
    shown = col(Turn.thread).is_not(None), ~col(Turn.is_quiet), among(Turn.state, UNFINISHED)
    busy = select(*its).join(Session).where(Session.bot == bot, *shown)
    return list(db.exec(busy.group_by(*its).order_by(func.min(Turn.seq))))


def has_messages(db: Db, session_id: str) -> bool:
    asked = select(Turn.seq).where(Turn.session_id == session_id, col(Turn.message).is_not(None))
    return db.exec(asked.limit(1)).first() is not None


def first_from(db: Db, source: str) -> Turn | None:
    made = select(Turn).where(Turn.source == source)
    return db.exec(made.order_by(col(Turn.seq)).limit(1)).first()


def latest_from(db: Db, source: str) -> Turn | None:
    made = select(Turn).where(Turn.source == source)
    return db.exec(made.order_by(col(Turn.seq).desc()).limit(1)).first()


def merged_into(db: Db, turn_id: str) -> list[Turn]:
    return [turn for turn in _MERGED.all(db, id=turn_id) if turn.state == "merged"]


def with_files(db: Db, session_id: str) -> tuple[str, ...]:
    """The ids of a session's turns that came with files."""
    return tuple(db.exec(select(Turn.id).where(Turn.session_id == session_id, col(Turn.has_files))))


def given_files(db: Db, session_id: str, *, since: float) -> list[Turn]:
    """A session's turns whose agent has had their files since that time."""
    had = select(Turn).where(Turn.session_id == session_id, col(Turn.files).is_not(None))
    return list(db.exec(had.where(col(Turn.started_at) >= since, _IS_HEARD)))


def last_heard_in(db: Db, session_id: str, thread: str) -> str | None:
    """The last message of a thread that a session's agent has been asked, or will be."""
    return next((row[0] for row in _LAST_HEARD.rows(db, session=session_id, thread=thread)), None)


def heard_among(db: Db, session_id: str, ids: Collection[str]) -> set[str]:
    """Those of these turns whose prompt a session's agent has had, or will have."""
    mine = select(Turn.id).where(Turn.session_id == session_id, col(Turn.id).in_(ids))
    return set(db.exec(mine.where(_IS_HEARD)))


def last_started(db: Db, session_id: str, *, limit: int) -> list[Turn]:
    """A session's latest turns. One that was parked counts from its end, as others went past it."""
    mine = select(Turn).where(Turn.session_id == session_id, col(Turn.started_at).is_not(None))
    was_parked = col(Turn.parked_at).is_not(None) & col(Turn.ended_at).is_not(None)
    ran_at = case((was_parked, col(Turn.ended_at)), else_=col(Turn.started_at))
    return list(db.exec(mine.order_by(ran_at.desc()).limit(limit)))[::-1]


def latest(db: Db, session_id: str, *states: TurnState) -> Turn | None:
    mine = select(Turn).where(Turn.session_id == session_id, col(Turn.state).in_(states))
    return db.exec(mine.order_by(col(Turn.seq).desc()).limit(1)).first()


def unstarted_for(db: Db, bot: str, chat: str, message: str) -> list[Turn]:
    """A message's unstarted turns, one for each agent that it is for."""
    waiting = select(Turn).join(Session).where(col(Turn.state).in_(UNSTARTED))
    asked = waiting.where(Session.bot == bot, Session.chat == chat, Turn.message == message)
    return list(db.exec(asked.order_by(col(Turn.seq))))


def unfinished_on(db: Db, host: str) -> list[Turn]:
    there = select(Turn).join(Session).where(Session.host == host, col(Turn.state).in_(UNFINISHED))
    return list(db.exec(there.order_by(col(Turn.seq))))


def unfinished_of(db: Db, bot: str, asker: str) -> list[Turn]:
    theirs = select(Turn).join(Session).where(Session.bot == bot, Turn.asker == asker)
    return list(db.exec(theirs.where(col(Turn.state).in_(UNFINISHED))))


def going_on(db: Db, bot: str, *, since: float) -> list[Turn]:
    """A bot's turns that have started and not ended, or that have ended since that time."""
    its = select(Turn).where(of_bot(bot), col(Turn.started_at).is_not(None))
    return list(db.exec(its.where(col(Turn.state).in_(UNFINISHED) | (col(Turn.ended_at) >= since))))


def totals(db: Db, session_id: str) -> tuple[int, int, float | None, bool]:
    """A session's started turns, tokens and cost, and whether that is an estimate."""
    query = select(*SUMS).where(Turn.session_id == session_id)
    count, tokens, cost, _, estimated = db.exec(query).one()
    return count, tokens or 0, cost, estimated > 0


def approvals(db: Db, turn_id: str) -> list[Approval]:
    return _APPROVALS.all(db, id=turn_id)


def tool_calls(db: Db, turn_id: str) -> list[ToolCall]:
    return list(db.exec(select(ToolCall).where(ToolCall.turn_id == turn_id)))


def decide(db: Db, approval_id: str, verdict: Verdict, by: str | None) -> bool:
    """Record a verdict by compare-and-set, so that only the first one counts."""
    pending = col(Approval.id) == approval_id, col(Approval.verdict) == "pending"
    change = update(Approval).where(*pending).values(verdict=verdict, decided_by=by)
    return db.exec(change).rowcount == 1


def drop_approvals(db: Db, turn_id: str) -> None:
    for approval in approvals(db, turn_id):
        if approval.verdict == "pending":
            approval.verdict = "dropped"
