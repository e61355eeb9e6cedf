"""A schedule's runs: taking a due time, queueing its turn, and noting how that ended."""

from typing import cast

from bot.base import pace, time_labels
from bot.base.codec import decode, encode
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core import posts
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.schedules import allowances, cards, changes
from bot.link import messages as link
from bot.router import automated_turns
from bot.sessions import card, hooks, lifecycle
from storage import schedules, sessions
from storage.tables import Turn
from storage.tables.askers import Asker, AskerKind, Origin
from storage.tables.schedules import Schedule

MAX_FAILURES = 3
LATE = 60.0
STUCK = 3600.0
"""Seconds after which a quiet run that blocks the next is shown, so it can be stopped."""

_SCHEDULED = (
    "\nThe request above is a scheduled task, and it is due now, {now}. Carry it out; do not "
    "schedule it again unless it says so. Its author may be away."
)


def look_at(tx: Transaction, schedule: Schedule) -> None:
    """Run a schedule if due. One transaction advances it and queues its turn, so it fires once."""
    due, timing = schedule.next_at, cards.timing_of(schedule)
    trail = decode(schedule.trail, pace.Trail) if schedule.trail else pace.Trail()
    step = pace.step(timing, due, trail, tx.now, schedule.grace)
    if not schedules.advance(tx.db, schedule, due=due, to=step.next_at):
        return
    skipped = step.trail.skipped
    schedule.trail = encode(step.trail)
    schedule.skipped_until = skipped[1] - schedule.grace if skipped else None
    if not (due and step.count):
        return
    place = Place.of(schedule)
    i18n = tx.i18n(place)
    facts = {
        "task": cards.title(schedule),
        "at": time_labels.moment(timing, due, i18n),
        "count": f"{step.count}{'+' if step.count == pace.MAX_COUNTED else ''}",
    }
    several = "_several" if step.count > 1 else ""
    if schedule.bot not in tx.bots:
        changes.halt(tx, schedule, "bot_gone")
    elif not changes.has_rights(tx, schedule):
        changes.halt(tx, schedule, "rights")
    elif not step.is_in_time:
        _note(tx, schedule, "missed")
        note = i18n.note(f"schedule.missed{several}", **facts, grace=i18n.duration(schedule.grace))
        posts.say(tx, place, cards.notice(schedule, note, i18n, "run"))
    elif earlier := schedules.unfinished_runs(tx.db, schedule):
        _note(tx, schedule, "skipped")
        if until := earlier[0].parked_until:
            at = time_labels.minute(tx.config.local(until), i18n)
            note = i18n.note("allowance.skipped", task=facts["task"], at=at)
            posts.say(tx, place, note, once=f"parked {earlier[0].id}")
        elif not schedule.is_quiet or tx.now - earlier[0].created_at > STUCK:
            card.reveal(tx, earlier[0])
            note = i18n.note("schedule.skipped", **facts)
            posts.say(tx, place, note, once=f"overlap {earlier[0].id}")
    else:
        if tx.now - due > LATE and not schedule.is_quiet:
            posts.say(tx, place, i18n.note(f"schedule.late{several}", **facts))
        _start_or_tell(tx, schedule, i18n)


def _start_or_tell(tx: Transaction, schedule: Schedule, i18n: Translator) -> None:
    refusal: Refusal | None = Refusal("internal")
    with tx.contained(f"Starting the schedule {schedule.id}"):
        try:
            _start(tx, schedule)
            refusal = None
        except Refusal as error:
            refusal = error
    if refusal:
        why = i18n.plain(f"refusal.{refusal.reason}", **refusal.values)
        note = i18n.note("schedule.refused", task=cards.title(schedule), reason=why)
        posts.say(tx, Place.of(schedule), cards.notice(schedule, note, i18n, "run"))
        _fail(tx, schedule)


def run_now(tx: Transaction, schedule: Schedule, by: str) -> None:
    if schedule.is_over:
        # A missed run is now made up for, and no clock that is set back may bring it again.
        changes.set_due(tx, schedule, None)
    changes.audit(tx, schedule, by, "run")
    _start(tx, schedule)


def _start(tx: Transaction, schedule: Schedule) -> None:
    """Queue a schedule's turn. Raises `Refusal`."""
    place = Place.of(schedule)
    if schedule.is_fresh:
        for session in schedules.abandoned_sessions(tx.db, schedule):
            # Not `closed`: a late reply in its thread still gets an answer.
            lifecycle.close(tx, session, by="", state="replaced", quietly=True)
    now = time_labels.moment(cards.timing_of(schedule), int(tx.now), Translator("en"))
    automated = automated_turns.AutomatedTurn(
        origin=Origin.SCHEDULE,
        source=schedule.source,
        asker=Asker(schedule.author)
        if schedule.author
        else Asker.named(AskerKind.SCHEDULE, schedule.name or ""),
        role=None if schedule.author else Role.OWNER,
        prompt=schedule.task,
        context=_SCHEDULED.format(now=now),
        is_quiet=schedule.is_quiet,
        permissions=cast(link.Permissions | None, schedule.permissions),
        opening=cards.opening(schedule, tx.i18n(place)) if schedule.is_fresh else None,
        agent=schedule.agent,
        workspace=schedule.workspace,
        checkout=decode(schedule.checkout, link.WorkspaceSpec) if schedule.checkout else None,
    )
    automated_turns.run(tx, place, automated)


def take_rules(tx: Transaction, turn: Turn, rules: list[str]) -> bool:
    """Give a schedule the rules that Always allow adds in one of its runs."""
    if schedule := schedules.of_source(tx.db, turn.source):
        allowances.add_rules(schedule, sessions.of(tx.db, turn), rules)
        changes.redraw(tx, schedule)
    return bool(schedule)


def record_result(tx: Transaction, ended: hooks.Ended) -> None:
    turn = ended.turn
    if not (schedule := schedules.of_source(tx.db, turn.source)):
        return
    if (failure := ended.result.failure) and failure.resets:
        _note(tx, schedule, "failed")  # It is no reason to pause: the next run waits for the reset.
    elif turn.state == "failed":
        _fail(tx, schedule)
    elif turn.state == "stopped" and turn.parked_until and not turn.stopped_by:
        _note(tx, schedule, "unanswered")
    elif turn.state == "done":
        schedule.failures = 0
        _note(tx, schedule, "all_clear" if turn.is_quiet else "done")
    else:
        _note(tx, schedule, turn.state)


def _fail(tx: Transaction, schedule: Schedule) -> None:
    _note(tx, schedule, "failed")
    schedule.failures += 1
    if schedule.failures >= MAX_FAILURES and schedule.next_at:
        changes.halt(tx, schedule, "failures")


def _note(tx: Transaction, schedule: Schedule, result: str) -> None:
    schedule.last_result, schedule.last_at = result, tx.now
