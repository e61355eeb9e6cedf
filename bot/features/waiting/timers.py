"""The time at which each wait falls due: a timer's own, or the one at which a job is given up."""

from bot.core.jobs import Job, schedule_at
from bot.core.transaction import Transaction
from bot.features.waiting import waking
from bot.link import messages as link
from bot.sessions import host_commands
from storage import waits
from storage.tables.waits import Wait


def begin(tx: Transaction, wait: Wait) -> None:
    tx.db.add(wait)
    schedule_at(tx, FallDue(wait.id), wait.due_at)


def cancel(tx: Transaction, wait: Wait) -> None:
    schedule_at(tx, FallDue(wait.id), None)


def set_all(tx: Transaction, _news: object = None) -> None:
    """Set every wait's time again, since a stored job takes no notice of a machine's sleep."""
    for wait in waits.all_open(tx.db):
        schedule_at(tx, FallDue(wait.id), wait.due_at)


class FallDue(Job, frozen=True, tag="wait_due"):
    wait: str

    def end(self, tx: Transaction) -> None:
        if not (wait := waits.get(tx.db, self.wait)) or wait.outcome:
            return
        if wait.is_job:
            host_commands.send(tx, waits.turn_of(tx.db, wait), link.StopJob(wait.id))
        waking.wake(tx, wait, "lost" if wait.is_job else "due")
