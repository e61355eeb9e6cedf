"""Plugins' scheduled jobs, at the pace of every other schedule."""

from collections.abc import Iterable

from msgspec import Struct

from bot.base import pace
from bot.base.codec import decode, encode
from bot.base.timing import Timing
from bot.core.transaction import Transaction
from bot.features.plugins import calls, wire
from bot.features.plugins.process import Broke
from bot.features.schedules import zones
from storage import plugins
from storage.tables.plugins import PluginCall, PluginRecord


class Due(Struct, frozen=True):
    """It is stored."""

    declared: str
    timing: Timing
    next_at: float | None
    trail: pace.Trail = pace.Trail()


class Run(calls.Continuation, frozen=True):
    """Nobody waits for it, so the owners are told even of a run that was only cut short."""

    def broke(self, tx: Transaction, call: PluginCall, error: Broke) -> None:
        if error.cause == "cut":
            details = "the bot stopped while it ran, and it is not run again before its next time"
            calls.report_failure(tx, call.plugin, calls.label_of(call), details)


def dues_of(record: PluginRecord) -> dict[str, Due]:
    return decode(record.jobs, dict[str, Due])


def declare(tx: Transaction, record: PluginRecord, handlers: Iterable[wire.Handler]) -> None:
    """A job whose time is unchanged keeps its due run."""
    known, dues = dues_of(record), {}
    for job in (each for each in handlers if each.kind == "job"):
        from bot.base.time_phrases import read_alone  # Most plugins have no job.

        zone = zones.of_bot(tx.config)
        due, declared = known.get(job.name), f"{zone} {job.when}"
        if not due or due.declared != declared:
            timing = read_alone(job.when, now=tx.now, zone=zone, is_lasting=True)
            due = Due(declared, timing, timing.next_after(tx.now))
        dues[job.name] = due
    record.jobs = encode(dues)


def fire(tx: Transaction, plugin: str) -> float | None:
    """Start the jobs that are due, and return when the next one is."""
    if not (record := tx.db.get(PluginRecord, plugin)):
        return None
    dues = dues_of(record)
    for name, due in dues.items():
        step = pace.step(due.timing, due.next_at, due.trail, tx.now, pace.GRACE)
        dues[name] = Due(due.declared, due.timing, step.next_at, step.trail)
        if step.is_in_time:
            start(tx, plugin, name, Run())
    record.jobs = encode(dues)
    return min((each.next_at for each in dues.values() if each.next_at), default=None)


def start(tx: Transaction, plugin: str, job: str, continuation: calls.Continuation) -> bool:
    """False while its last run has not ended."""
    is_free = not plugins.has_call(tx.db, plugin, "job", job)
    return is_free and calls.add(tx, plugin, "job", job, wire.Subject(), continuation)
