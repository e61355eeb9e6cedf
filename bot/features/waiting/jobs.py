"""Follows the jobs that hosts run. The gateway never starts one: it only hears of them."""

from bot.core.transaction import Transaction
from bot.features.waiting import stopping, timers, waking
from bot.link import messages as link
from storage import sessions, turns, waits
from storage.tables import Turn
from storage.tables.waits import Wait

LOST_AFTER = 3600.0
"""Seconds past its time limit for which a job's host may stay away."""


def on_report(tx: Transaction, turn: Turn, news: link.JobStarted | link.JobEnded) -> None:
    """Apply a host's report. One that comes a second time changes nothing."""
    wait = waits.get(tx.db, news.job)
    if isinstance(news, link.JobStarted):
        if not wait:
            _begin(tx, turn, news)
    elif wait and not wait.outcome and wait.turn_id == turn.id:
        _end(tx, wait, news)


def reconcile(tx: Transaction, host: str, hello: link.Hello) -> None:
    """End the jobs of the host's earlier runs, and repeat each stop that this run has missed."""
    awaited = waits.jobs_on(tx.db, host)
    for name in {*hello.jobs} - {wait.id for wait in awaited}:
        tx.then(tx.hosts[host].send, link.StopJob(name))
    for wait in awaited:
        if wait.boot != hello.boot:
            _end(tx, wait, link.JobEnded(wait.id, "host_ended"))


def _begin(tx: Transaction, turn: Turn, started: link.JobStarted) -> None:
    wait = Wait(
        id=started.job,
        turn_id=turn.id,
        what=started.command,
        boot=turn.boot,
        created_at=tx.now,
        due_at=tx.now + tx.config.max_job_time + LOST_AFTER,
    )
    timers.begin(tx, wait)
    is_wanted = turn.state in turns.STARTED and sessions.of(tx.db, turn).state == "open"
    if turn.stopped_by or not is_wanted:  # The order to stop has crossed this report.
        stopping.end(tx, [wait], turn.stopped_by or "", cause="turn_stopped")


def _end(tx: Transaction, wait: Wait, ended: link.JobEnded) -> None:
    if ended.outcome == "stopped":
        stopping.end(tx, [wait], "", cause="asked")
    else:
        timers.cancel(tx, wait)
        wait.status = ended.status
        waking.wake(tx, wait, ended.outcome, ended.output, ended.failure)
