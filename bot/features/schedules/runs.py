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
from bot.features.flows import automated_runs, steps
from bot.features.flows import hooks as flow_hooks
from bot.features.schedules import allowances, cards, changes
from bot.link import messages as link
from bot.router import automated_turns
from bot.sessions import card, hooks, lifecycle
from storage import flows, schedules, sessions
from storage.tables import Session, Turn
from storage.tables.askers import Asker, AskerKind, Origin
from storage.tables.flows import Flow
from storage.tables.schedules import Schedule

MAX_FAILURES = 3
LATE = 60.0
STUCK = 3600.0
"""Seconds after which a quiet run that blocks the next is shown, so it can be stopped."""

_SCHEDULED = (
    "\nThe request above is a scheduled task, and it is due now, {now}. Carry it out; do not "
    "schedule it again unless it says so. Its author may be away."
)
_SCHEDULED_WORKFLOW = "\nA schedule started the workflow on {now}. Its author may be away."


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
        _skip_for_turn(tx, schedule, earlier[0])
    elif flow := automated_runs.under_way(tx, schedule.flow_id):
        _skip_for_workflow(tx, schedule, flow)
    else:
        if tx.now - due > LATE and not schedule.is_quiet:
            posts.say(tx, place, i18n.note(f"schedule.late{several}", **facts))
        _start_or_tell(tx, schedule, i18n)


def _skip_for_turn(tx: Transaction, schedule: Schedule, earlier: Turn) -> None:
    _note(tx, schedule, "skipped")
    place, task = Place.of(schedule), cards.title(schedule)
    i18n = tx.i18n(place)
    if until := earlier.parked_until:
        at = time_labels.minute(tx.config.local(until), i18n)
        note = i18n.note("allowance.skipped", task=task, at=at)
        posts.say(tx, place, note, once=f"parked {earlier.id}")
    elif not schedule.is_quiet or tx.now - earlier.created_at > STUCK:
        card.reveal(tx, earlier)
        posts.say(tx, place, i18n.note("schedule.skipped", task=task), once=f"overlap {earlier.id}")


def _skip_for_workflow(tx: Transaction, schedule: Schedule, earlier: Flow) -> None:
    _note(tx, schedule, "skipped")
    place, task = Place.of(schedule), cards.title(schedule)
    if automated_runs.waits_for_a_person(tx, earlier):
        note = tx.i18n(place).note("schedule.skipped_waiting", task=task)
        posts.say(tx, place, note, once=f"parked {earlier.id}")
    elif not schedule.is_quiet or tx.now - earlier.created_at > STUCK:
        automated_runs.reveal(tx, earlier)
        note = tx.i18n(place).note("schedule.skipped", task=task)
        posts.say(tx, place, note, once=f"overlap {earlier.id}")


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


def is_running(tx: Transaction, schedule: Schedule) -> bool:
    return bool(
        schedules.unfinished_runs(tx.db, schedule) or automated_runs.under_way(tx, schedule.flow_id)
    )


def run_now(tx: Transaction, schedule: Schedule, by: str) -> None:
    if schedule.is_over:
        # A missed run is now made up for, and no clock that is set back may bring it again.
        changes.set_due(tx, schedule, None)
    changes.audit(tx, schedule, by, "run")
    _start(tx, schedule)


def _start(tx: Transaction, schedule: Schedule) -> None:
    """Queue a schedule's turn, or start its workflow. Raises `Refusal`."""
    place = Place.of(schedule)
    abandoned = schedules.abandoned_sessions(tx.db, schedule) if schedule.is_fresh else []
    now = time_labels.moment(cards.timing_of(schedule), int(tx.now), Translator("en"))
    automated = automated_turns.AutomatedTurn(
        origin=Origin.SCHEDULE,
        source=schedule.source,
        asker=Asker(schedule.author)
        if schedule.author
        else Asker.named(AskerKind.SCHEDULE, schedule.name or ""),
        role=None if schedule.author else Role.OWNER,
        prompt=schedule.task,
        context=(_SCHEDULED_WORKFLOW if schedule.workflow else _SCHEDULED).format(now=now),
        is_quiet=schedule.is_quiet,
        permissions=cast(link.Permissions | None, schedule.permissions),
        opening=cards.opening(schedule, tx.i18n(place)) if schedule.is_fresh else None,
        agent=schedule.agent,
        workspace=schedule.workspace,
        checkout=decode(schedule.checkout, link.WorkspaceSpec) if schedule.checkout else None,
    )
    if schedule.workflow:
        name = schedule.name or schedule.id[: cards.SHORT_ID]
        cause = tx.i18n(place).plain("schedule.cause", id=name)
        inputs = decode(schedule.inputs or b"{}", dict[str, str])
        invocation = flow_hooks.Invocation(schedule.workflow, inputs, cause)
        flow = automated_runs.start(tx, place, automated, invocation, after=schedule.flow_id)
        schedule.flow_id = flow.id
    else:
        automated_turns.run(tx, place, automated)
    for session in abandoned:
        # Not `closed`: a late reply in its thread still gets an answer.
        lifecycle.close(tx, session, by="", state="replaced", quietly=True)


def take_rules(tx: Transaction, turn: Turn, rules: list[str]) -> bool:
    """Give a schedule the rules that Always allow adds in one of its runs."""
    schedule, session = schedules.of_source(tx.db, turn.source), sessions.of(tx.db, turn)
    if (flow_id := steps.flow_of(turn)) and (flow := flows.get(tx.db, flow_id)):
        schedule, session = (
            schedules.of_flow(tx.db, flow_id),
            tx.db.get_one(Session, flow.session_id),
        )
    if schedule:
        allowances.add_rules(schedule, session, rules)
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


def record_wait(tx: Transaction, waits: flow_hooks.WorkflowWaits) -> None:
    if waits.has_failed and (schedule := schedules.of_source(tx.db, waits.source)):
        _fail_once(tx, schedule, waits.flow)


def record_outcome(tx: Transaction, ended: flow_hooks.WorkflowEnded) -> None:
    if not (schedule := schedules.of_source(tx.db, ended.source)):
        return
    if ended.outcome == "finished":
        schedule.failures = 0
        _note(tx, schedule, "done")
    elif ended.outcome == "failed":
        _fail_once(tx, schedule, ended.flow)
    elif not _has_failed(schedule, ended.flow):
        _note(tx, schedule, ended.outcome)


def _fail_once(tx: Transaction, schedule: Schedule, flow: Flow) -> None:
    """A run that is retried can halt several times, and is still one failure."""
    if not _has_failed(schedule, flow):
        _fail(tx, schedule)


def _has_failed(schedule: Schedule, flow: Flow) -> bool:
    return schedule.last_result == "failed" and (schedule.last_at or 0) >= flow.created_at


def _fail(tx: Transaction, schedule: Schedule) -> None:
    _note(tx, schedule, "failed")
    schedule.failures += 1
    if schedule.failures >= MAX_FAILURES and schedule.next_at:
        changes.halt(tx, schedule, "failures")


def _note(tx: Transaction, schedule: Schedule, result: str) -> None:
    schedule.last_result, schedule.last_at = result, tx.now
