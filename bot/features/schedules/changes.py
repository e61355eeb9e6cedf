"""Adding, pausing, resuming and deleting a schedule."""

from bot.base.codec import encode
from bot.base.pace import GRACE
from bot.base.roles import Role
from bot.base.timing import Timing
from bot.base.translations import Translator
from bot.config.schedules import MAX_TASK
from bot.core import access, alerts, posts
from bot.core.hooks import Signal
from bot.core.places import Place
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.features.flows import automated_runs
from bot.features.schedules import allowances, cards, workflow_tasks
from bot.router.admission import check_agent
from bot.router.call import Call
from bot.sessions import choices, queue, session_config
from connectors.model import Person
from storage import outbox, schedules, turns
from storage.tables.schedules import Schedule

MAX_EACH = 100
KEEP_FINISHED = 7 * 86400
BY_A_PERSON = "person"
CHANGED = Signal[Schedule]()
"""A schedule's due time has changed, or the schedule is deleted."""


def draft(call: Call, timing: Timing, task: str, *, is_quiet: bool, is_fresh: bool) -> Schedule:
    """Build a schedule of the caller's, for the session that they speak to or ones like it."""
    tx, home, session = call.tx, call.home, call.open_session
    call.require(Role.MEMBER)
    if len(task) > MAX_TASK:
        raise Refusal("task_too_long", limit=MAX_TASK)
    theirs = schedules.of_bot(tx.db, home.bot, author=call.sender.id)
    if sum(not schedule.is_over for schedule in theirs) >= MAX_EACH:
        raise Refusal("too_many_schedules", limit=MAX_EACH)
    check_agent(call, call.agent)
    checkout: bytes | None
    if session and session.checkout:
        workspace, checkout = session_config.workspace_name(tx.config, session), session.checkout
    elif chosen := choices.workspace(tx, home):
        workspace, checkout = chosen[0], encode(chosen[1])
    else:
        raise Refusal("no_workspace")
    schedule = Schedule(
        bot=home.bot,
        chat=home.chat,
        thread=None if is_fresh else home.thread,
        author=call.sender.id,
        is_outsider=call.sender.is_external or call.sender.is_bot,
        task=task,
        timing=encode(timing),
        grace=GRACE,
        is_quiet=is_quiet,
        is_fresh=is_fresh,
        agent=call.seat,
        created_at=tx.now,
    )
    workflow = workflow_tasks.attach(call, schedule)
    agent, own = (workflow.agent, workflow.workspace) if workflow else (None, None)
    if own not in (None, workspace):
        workspace, checkout, is_fresh = own, None, True
    if is_fresh or agent not in (None, call.agent):
        # A later /repo or /agent in the chat must not turn the task on something else.
        schedule.is_fresh, schedule.thread, schedule.agent = True, None, agent or call.agent
        schedule.workspace, schedule.checkout = workspace, checkout
    return schedule


def add(call: Call, schedule: Schedule, *, asked_at: float) -> None:
    tx = call.tx
    schedules.forget_finished(tx.db, before=tx.now - KEEP_FINISHED)
    allowances.settle(call, schedule)
    tx.db.add(schedule)
    set_due(tx, schedule, cards.timing_of(schedule).next_after(asked_at))
    audit(tx, schedule, call.sender.id, "made")
    card = cards.confirmation(tx, schedule, call.i18n)
    posts.show(tx, call.place, cards.key_for(schedule.id), card)


def redraw(tx: Transaction, schedule: Schedule) -> None:
    """Bring a schedule's first card up to date, if it still has one."""
    if outbox.get(tx.db, key := cards.key_for(schedule.id)):
        place = Place.of(schedule)
        posts.show(tx, place, key, cards.confirmation(tx, schedule, tx.i18n(place)))


def set_due(tx: Transaction, schedule: Schedule, due: float | None) -> None:
    schedule.next_at, schedule.trail, schedule.skipped_until = due, None, None
    CHANGED.send(tx, schedule)


def pause(tx: Transaction, schedule: Schedule, by: str) -> None:
    if schedule.next_at:
        schedule.paused_for = BY_A_PERSON
        set_due(tx, schedule, None)
        audit(tx, schedule, by, "paused")


def halt(tx: Transaction, schedule: Schedule, reason: str) -> None:
    """Pause a schedule because of a problem, and tell its author and the owners."""
    if schedule.paused_for:
        return
    schedule.paused_for = reason
    set_due(tx, schedule, None)
    audit(tx, schedule, "", "paused")
    place, task = Place.of(schedule), cards.title(schedule)
    i18n = tx.i18n(place)
    why = i18n.plain(f"paused.{reason}")
    note = i18n.note("schedule.halted", task=task, reason=why)
    posts.say(tx, place, cards.notice(schedule, note, i18n, "resume"))
    bot = tx.config.all_bots.get(schedule.bot)
    why = Translator(bot.language if bot else "en").plain(f"paused.{reason}")
    told = schedule.bot if bot else None
    alerts.raise_alert(tx, "schedule_paused", schedule.id, bot=told, task=task, reason=why)


def resume(tx: Transaction, schedule: Schedule, by: str) -> None:
    """Resume a schedule. Missed runs are skipped, but an overdue one-off runs now."""
    if not schedule.paused_for:
        return
    timing = cards.timing_of(schedule)
    # After the clock was set back a little, the last run may lie ahead of it.
    due = timing.next_after(min(max(tx.now, schedule.last_at or 0), tx.now + schedule.grace))
    schedule.paused_for, schedule.failures = None, 0
    set_due(tx, schedule, due if timing.repeats else timing.next_after(tx.now) or tx.now)
    audit(tx, schedule, by, "resumed")
    alerts.clear(tx, "schedule_paused", schedule.id)


def delete(tx: Transaction, schedule: Schedule, by: str) -> None:
    """Delete a schedule and stop its runs, except those at work with a card to stop them by."""
    for turn in schedules.unfinished_runs(tx.db, schedule):
        if turn.state not in turns.ACTIVE or turn.is_quiet:
            queue.stop(tx, turn, by)
    automated_runs.stop_unless_at_work(tx, schedule.flow_id)
    if outbox.get(tx.db, key := cards.key_for(schedule.id)):
        place = Place.of(schedule)
        posts.show(tx, place, key, cards.deleted(schedule, by, tx.i18n(place)))
    audit(tx, schedule, by, "deleted")
    alerts.clear(tx, "schedule_paused", schedule.id)
    tx.db.delete(schedule)
    CHANGED.send(tx, schedule)


def has_rights(tx: Transaction, schedule: Schedule) -> bool:
    """Whether the schedule's author is still a member."""
    if not schedule.author:
        return True
    author = Person(id=schedule.author, is_external=schedule.is_outsider)
    return access.rights_of(tx, Place.of(schedule), author).role >= Role.MEMBER


def audit(tx: Transaction, schedule: Schedule, by: str, what: str, subject: str = "") -> None:
    detail = f"{schedule.id[: cards.SHORT_ID]} {subject or cards.title(schedule)}"
    tx.audit(Place.of(schedule), by, f"schedule {what}", detail)
