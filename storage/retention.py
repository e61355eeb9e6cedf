"""What may be deleted once it is old. Each step is one small transaction."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, delete, exists, literal, or_, select
from sqlalchemy.orm import aliased
from sqlmodel import Session as Db
from sqlmodel import col, func

from storage import chats, flows, marks, turn_index, waits
from storage.backlog import HELD
from storage.tables import (
    AccessRequest,
    Approval,
    AuditEntry,
    Document,
    Grant,
    Inbound,
    OpenChoice,
    Outbound,
    PersonName,
    Picker,
    Session,
    Talk,
    ToolCall,
    Turn,
)
from storage.tables.console import TurnStep
from storage.tables.flows import Flow
from storage.tables.pull_requests import FollowedPullRequest
from storage.tables.triggers import TriggerMark, TriggerReceipt, WorkflowReceipt
from storage.turns import UNFINISHED

BATCH = 100
BATCH_BYTES = 2**22
"""A batch ends early at about this size, since SQLite may overwrite all that it deletes."""
STEP_BYTES = 4000
"""What a tool step is taken to hold."""
INDEX_ROW_BYTES = 200_000
"""Taking a row out of the full-text index takes as long as deleting about this much."""

SweepStep = Callable[[Db, int], int | None]
"""Deletes one batch after a `seq`. Returns the `seq` to go on from, or None when done."""

_IS_OVER = col(Turn.state).not_in(UNFINISHED)
_SMALL = literal(0)


def events(before: float) -> SweepStep:
    def remove(db: Db, numbers: list[int]) -> None:
        handled = col(Inbound.seq).in_(numbers), col(Inbound.outcome) != HELD
        if latest := db.scalar(select(func.max(Inbound.received_at)).where(*handled)):
            # With its key gone, only its age can keep a message from running again.
            marks.put(db, marks.FORGOTTEN, max(latest + 1, marks.get(db, marks.FORGOTTEN) or 0))
            db.execute(delete(Inbound).where(*handled))

    return _Oldest(col(Inbound.seq), col(Inbound.received_at), before, remove)


def talk(before: float) -> SweepStep:
    return _Matching(col(Talk.seq), col(Talk.heard_at) < before, func.length(Talk.body))


def replies(before: float, *, is_needed: Callable[[Outbound], bool]) -> SweepStep:
    """Delete old replies. A later part goes after its card, or a redraw would repost it."""
    lead, is_settled = aliased(Outbound), col(Outbound.state).in_(("sent", "failed"))

    def remove(db: Db, numbers: list[int]) -> None:
        these = col(Outbound.seq).in_(numbers), is_settled
        cards = db.scalars(select(Outbound).where(*these, col(Outbound.follows).is_(None)))
        unneeded = [row.seq for row in cards if not is_needed(row)]
        db.execute(delete(Outbound).where(col(Outbound.seq).in_(unneeded)))
        is_alone = ~exists().where(col(lead.seq) == Outbound.follows)
        db.execute(delete(Outbound).where(*these, col(Outbound.follows).is_not(None), is_alone))

    size = func.length(Outbound.content)
    return _Oldest(col(Outbound.seq), col(Outbound.created_at), before, remove, size)


def of_ended_turns(before: float) -> list[SweepStep]:
    """Delete ended turns' tool calls and steps, and their API and webhook idempotency keys."""

    def remove_steps(db: Db, numbers: list[int]) -> None:
        old = select(col(Turn.id)).where(col(Turn.seq).in_(numbers), col(Turn.ended_at) < before)
        db.execute(delete(TurnStep).where(col(TurnStep.turn_id).in_(old)))

    steps = select(func.count()).where(col(TurnStep.turn_id) == Turn.id).scalar_subquery()
    return [
        _Oldest(col(Turn.seq), col(Turn.created_at), before, remove_steps, steps * STEP_BYTES),
        *(
            _Matching(column, exists().where(col(Turn.id) == column, col(Turn.ended_at) < before))
            for column in (col(ToolCall.turn_id), col(TriggerReceipt.turn_id))
        ),
    ]


def workflow_receipts(before: float) -> SweepStep:
    """Delete the ids of old deliveries whose runs have ended."""
    is_open = exists().where(col(Flow.id) == WorkflowReceipt.flow_id, flows.IS_OPEN)
    return _Matching(col(WorkflowReceipt.key), (col(WorkflowReceipt.at) < before) & ~is_open)


def documents(owner: str, prefix: str, before: float) -> SweepStep:
    mine = (col(Document.owner) == owner) & col(Document.collection).startswith(prefix)
    is_old = col(Document.written_at) < before
    return _Matching(col(Document.seq), mine & is_old, func.length(Document.value))


def history(before: float) -> list[SweepStep]:
    def remove_turns(db: Db, numbers: list[int]) -> None:
        is_counted = exists().where(col(Grant.id) == Turn.grant_id)  # Against a guest's quota.
        has_ended = or_(col(Turn.ended_at).is_(None), col(Turn.ended_at) < before)
        old = select(col(Turn.id)).where(col(Turn.seq).in_(numbers), _IS_OVER, has_ended)
        old = old.where(~waits.TURN_WAITS)
        is_its_step = col(Turn.source).startswith(literal(flows.SOURCE) + Flow.id)
        ids = db.scalars(old.where(~is_counted, ~exists().where(flows.IS_OPEN, is_its_step))).all()
        for table in (Approval, ToolCall, TriggerReceipt):
            db.execute(delete(table).where(col(table.turn_id).in_(ids)))
        db.execute(delete(Turn).where(col(Turn.id).in_(ids)))

    def remove_entries(db: Db, numbers: list[int]) -> None:
        db.execute(delete(AuditEntry).where(col(AuditEntry.seq).in_(numbers)))

    # Only a flow's plan knows all of its sessions, but the others are in the chat of its card.
    is_near = (col(Flow.bot) == Session.bot) & (col(Flow.chat) == Session.chat)
    is_spent = (
        col(Session.state).in_(("closed", "replaced"))
        & (col(Session.created_at) < before)
        & ~exists().where(col(Turn.session_id) == Session.id)
        & ~exists().where(col(TriggerMark.session_id) == Session.id)
        & ~exists().where(col(FollowedPullRequest.session_id) == Session.id)
        & ~exists().where(flows.IS_OPEN, is_near | (col(Flow.session_id) == Session.id))
    )
    is_idle = ~exists().where(col(Turn.session_id) == TriggerMark.session_id)
    is_unshown = ~exists().where(col(Outbound.key) == literal(chats.OPEN_CHOICE) + OpenChoice.id)
    has_no_card = ~exists().where(col(Outbound.key) == literal("picker-") + Picker.id)
    size = func.coalesce(func.length(Turn.result), 0) + turn_index.ROW_COUNT * INDEX_ROW_BYTES
    return [
        _Oldest(col(Turn.seq), col(Turn.created_at), before, remove_turns, size),
        _Oldest(col(AuditEntry.seq), col(AuditEntry.at), before, remove_entries),
        _Matching(col(TriggerMark.key), (col(TriggerMark.at) < before) & is_idle),
        _Matching(col(Flow.seq), (col(Flow.created_at) < before) & ~flows.IS_OPEN),
        _Matching(col(FollowedPullRequest.id), col(FollowedPullRequest.ended_at) < before),
        _Matching(col(Session.id), is_spent),
        _Matching(col(AccessRequest.id), col(AccessRequest.created_at) < before),
        _Matching(col(PersonName.person), col(PersonName.checked_at) < before),
        _Matching(col(Picker.id), has_no_card),
        _Matching(col(OpenChoice.id), is_unshown),
    ]


def is_session_over(db: Db, session_id: str, *, since: float) -> bool:
    """Whether a session is closed or unknown, and none of its turns has ended lately."""
    is_recent = or_(~_IS_OVER, col(Turn.ended_at) >= since)
    is_used = exists().where(col(Turn.session_id) == session_id, is_recent)
    is_open = exists().where(col(Session.id) == session_id, col(Session.state) == "open")
    return not db.scalar(select(or_(is_open, is_used)))


@dataclass(frozen=True, slots=True)
class _Oldest:
    """Deletes from a large table whose `seq` follows time, so that new rows are never read."""

    seq: Any
    time: Any
    before: float
    remove: Callable[[Db, list[int]], None]
    size: Any = _SMALL

    def __call__(self, db: Db, after: int) -> int | None:
        window = select(self.seq, self.size, self.time).where(self.seq > after).order_by(self.seq)
        rows = db.execute(window.limit(BATCH)).all()
        if not (old := _batch((seq, size) for seq, size, time in rows if time < self.before)):
            return None
        self.remove(db, old)
        return int(old[-1])


@dataclass(frozen=True, slots=True)
class _Matching:
    key: Any
    condition: ColumnElement[bool]
    size: Any = _SMALL

    def __call__(self, db: Db, after: int) -> int | None:
        rows = db.execute(select(self.key, self.size).where(self.condition).limit(BATCH))
        if not (keys := _batch(rows.all())):
            return None
        db.execute(delete(self.key.class_).where(self.key.in_(keys), self.condition))
        return after


def _batch(rows: Iterable[Sequence[Any]]) -> list[Any]:
    """The first of these keys, each given with its row's size, that make up one batch."""
    keys, room = [], BATCH_BYTES
    for key, size in rows:
        keys.append(key)
        if (room := room - (size or 0)) <= 0:
            break
    return keys
