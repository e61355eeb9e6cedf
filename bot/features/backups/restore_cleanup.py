"""Ends unfinished work around a restore, both in the backup and in the database it replaces."""

from sqlmodel import Session as Db
from sqlmodel import col, delete, or_, select, update

from bot.base.codec import encode
from bot.core.transaction import Transaction
from bot.features.backups import notices
from bot.link.messages import Result
from bot.sessions import digests, queue
from storage import marks, turns
from storage.restore_merge import Carried
from storage.tables import Approval, Job, Outbound, Turn
from storage.tables.alerts import Alert


def settle_backup(db: Db, carried: Carried, now: float, *, asked_at: float) -> None:
    """End a backup's unfinished work. Cards that the replaced database did not know are left."""
    is_cut_short = col(Turn.state).in_(("interrupted", "withdrawn")) & col(Turn.stopped_by).is_(
        None
    )
    is_dropped = or_(
        col(Turn.state).in_(turns.UNFINISHED), is_cut_short & (col(Turn.ended_at) >= asked_at)
    )
    cut = db.exec(select(Turn).where(is_dropped).order_by(col(Turn.seq))).all()
    for table in (Job, Alert):
        db.exec(delete(table))
    still_due = set(carried.unsent)
    unsettled = db.exec(select(Outbound).where(col(Outbound.state).in_(("pending", "live"))))
    in_doubt = [row for row in unsettled if row.key not in still_due]
    unsent = [row for row in in_doubt if row.state == "pending"]
    notices.leave(db, carried, now, cut=cut, unsent=unsent)
    for row in in_doubt:
        if row.message:
            row.state = "sent"
        else:
            db.delete(row)
    for states, ending in ((turns.STARTED, "interrupted"), (turns.UNSTARTED, "withdrawn")):
        unfinished = update(Turn).where(col(Turn.state).in_(states))
        db.exec(unfinished.values(state=ending, ended_at=now, result=encode(Result())))
    db.exec(update(Approval).where(col(Approval.verdict) == "pending").values(verdict="dropped"))
    marks.put(db, marks.RUNNING, 0)


def withdraw_waiting(tx: Transaction) -> None:
    """End waiting and parked turns now, as the restored database could not update their cards."""
    for turn in tx.db.exec(select(Turn).where(col(Turn.state).in_(turns.UNSTARTED))).all():
        queue.settle(tx, turn, "withdrawn", Result())
    for turn in tx.db.exec(select(Turn).where(col(Turn.state).in_(turns.PARKED))).all():
        queue.cut_short(tx, turn, Result())
    digests.post_all(tx)
