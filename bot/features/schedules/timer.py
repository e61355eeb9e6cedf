"""The one stored job that fires every schedule. The table says what is due."""

from bot.core.jobs import RECUR_AFTER, Job, schedule_at
from bot.core.transaction import Transaction
from bot.features.schedules import changes, runs
from bot.link.messages import Failure
from storage import schedules
from storage.tables.schedules import Schedule

BATCH = 16


def look_soon(tx: Transaction, _news: object = None) -> None:
    schedule_at(tx, FireSchedules(), tx.now if any(schedules.earliest(tx.db)) else None)


class FireSchedules(Job, frozen=True, tag="fire_schedules"):
    def end(self, tx: Transaction) -> None:
        for schedule in (batch := schedules.to_look_at(tx.db, tx.now, limit=BATCH)):
            _fire(tx, schedule)
            if tx.is_long:
                break
        may_have_more = bool(batch) and (len(batch) == BATCH or tx.is_long)
        schedule_at(tx, self, tx.now if may_have_more else schedules.earliest(tx.db)[0])

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        schedule_at(tx, self, tx.now + RECUR_AFTER)
        return True


def _fire(tx: Transaction, schedule: Schedule) -> None:
    with tx.contained(f"The schedule {schedule.id}"):
        runs.look_at(tx, schedule)
        return
    with tx.contained(f"Pausing the schedule {schedule.id}"):
        changes.halt(tx, schedule, "broken")
    # Even if nobody could be told, it must not be due again at once.
    schedule.paused_for = "broken"
    changes.set_due(tx, schedule, None)
