"""What becomes of a stored job that fails: it is tried again, and in the end it is given up.

A bug, a hang or an unknown error code gets a few attempts. An outage is waited out for a day, and
the requester is told.
"""

import logging

from bot.base.codec import decode
from bot.core import alerts, posts
from bot.core.hooks import JOB_GIVEN_UP
from bot.core.jobs import Job
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.core.wakeups import INBOX
from bot.link.messages import Failure
from bot.link.peer import HostAway
from connectors.card import Card
from connectors.errors import TryAgain, UnknownCode
from connectors.model import Address
from storage import jobs, tables

log = logging.getLogger(__name__)

ATTEMPTS, ATTEMPTS_IF_HUNG = 3, 2
MIN_PAUSE, MAX_PAUSE = 1.0, 30.0
TELL_AFTER, GIVE_UP_AFTER = 45.0, 86400.0
"""Seconds of an outage."""
ALERT_LASTS = 3600.0


class Hung(Exception):
    """A job has run past its deadline."""


def note(job_id: str, error: BaseException, began: float, tx: Transaction) -> None:
    """Postpone a job whose attempt has failed, or give it up."""
    if not (row := jobs.get(tx.db, job_id)):
        return
    now, failure = tx.services.clock.now(), _failure_of(error)
    if isinstance(error, TryAgain | HostAway) and not isinstance(error, UnknownCode):
        log.warning("The job %s waits: %s", row.kind, error)
        row.outage_since = row.outage_since or began
        lasted, asked = now - row.outage_since, getattr(error, "after", None) or 0
        row.due_at = max(began + min(lasted / 2, MAX_PAUSE), now + max(asked, MIN_PAUSE))
        is_over = row.due_at - row.outage_since >= GIVE_UP_AFTER
        if row.due_at - row.outage_since >= TELL_AFTER and not is_over:
            _tell_of_delay(tx, row, failure)
    else:
        log.error("The job %s failed", row.kind, exc_info=error)
        row.failures, row.due_at = row.failures + 1, now + MIN_PAUSE
        is_over = row.failures >= (ATTEMPTS_IF_HUNG if isinstance(error, Hung) else ATTEMPTS)
    if is_over:
        _give_up(tx, row, failure, repr(error))


def set_aside(row: tables.Job, tx: Transaction) -> None:
    """Give up a job that keeps killing the gateway."""
    _give_up(tx, row, Failure(kind="set_aside"), "it crashed or froze the gateway, repeatedly")


def alert_owners(tx: Transaction, what: str, details: str) -> None:
    alerts.raise_alert(tx, "work_failed", what, lasts=ALERT_LASTS, details=details)


def _failure_of(error: BaseException) -> Failure:
    match error:
        case HostAway():
            return error.failure
        case TryAgain() if not isinstance(error, UnknownCode):
            return Failure(kind="platform_away")
        case Hung():
            return Failure(kind="hung")
    return Failure(kind="kept_failing", subject=type(error).__name__)


def _tell_of_delay(tx: Transaction, row: tables.Job, failure: Failure) -> None:
    if not ((bot := tx.bots.get(row.bot or "")) and bot.is_connected):
        return  # The notice would arrive only when the delay is over.
    row.holds = None
    tx.wake(INBOX)
    with tx.contained(f"Telling of the delay of the job {row.kind}"):
        if place := _place_of(row):
            i18n = tx.i18n(place)
            key = "job.waits_for_" + ("platform" if failure.kind == "platform_away" else "host")
            said = i18n.markdown(key, time=i18n.duration(GIVE_UP_AFTER))
            posts.say(tx, place, said, once=f"delay {row.id}")


def _give_up(tx: Transaction, row: tables.Job, failure: Failure, details: str) -> None:
    """End a job. Each step stands alone, since what broke the job may break it as well."""
    if not jobs.remove(tx.db, row.id):
        return
    tx.wake(INBOX)
    alert_owners(tx, row.kind, details)
    with tx.contained(f"Giving up the job {row.kind}"):
        if tx.registry.load(Job, row.kind, row.body).give_up(tx, failure):
            return
    with tx.contained(f"Ending the turn of the job {row.kind}"):
        listeners = tx.registry.listeners(JOB_GIVEN_UP)
        if row.turn_id and any(fail(tx, row.turn_id, failure) for fail in listeners):
            return
    with tx.contained(f"Telling of the end of the job {row.kind}"):
        if place := _place_of(row):
            why = tx.i18n(place).note(f"failure.{failure.kind}", subject=failure.subject)
            posts.say(tx, place, Card(notes=(why,)))


def _place_of(row: tables.Job) -> Place | None:
    if not (row.bot and row.address):
        return None
    address = decode(row.address, Address)
    return Place(row.bot, address.chat, address.thread, address.to_person)
