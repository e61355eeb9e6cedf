"""What schedules add to the gateway."""

from sqlmodel import Session as Db
from sqlmodel import col, select

from bot.core.feature import Feature
from bot.core.hooks import CLOCK_JUMPED
from bot.core.transaction import Transaction
from bot.features.flows.hooks import WORKFLOW_ENDED, WORKFLOW_WAITS
from bot.features.schedules import (
    allowances,
    answers,
    cards,
    changes,
    commands,
    declared,
    proposals,
    requests,
    runs,
    timer,
)
from bot.sessions.hooks import ALLOWANCE, AUTOMATED_TURN_ENDED, TAKES_RULES
from storage.tables.schedules import Schedule


def _start(tx: Transaction) -> None:
    declared.apply(tx)
    timer.look_soon(tx)


def _skip_past_runs(db: Db, now: float) -> None:
    for schedule in db.exec(select(Schedule).where(col(Schedule.next_at) <= now)):
        schedule.next_at = cards.timing_of(schedule).next_after(now)
        schedule.trail = schedule.skipped_until = None


FEATURE = Feature(
    commands=(commands.schedule,),
    buttons=(commands.press, commands.press_mode, answers.press),
    tools=(commands.schedule_for_agent,),
    jobs=(
        requests.CreateFromCommand,
        requests.CreateFromTool,
        proposals.Proposal,
        timer.FireSchedules,
    ),
    listeners=(
        ALLOWANCE.listen(allowances.of_turn),
        TAKES_RULES.listen(runs.take_rules),
        AUTOMATED_TURN_ENDED.listen(runs.record_result),
        WORKFLOW_WAITS.listen(runs.record_wait),
        WORKFLOW_ENDED.listen(runs.record_outcome),
        changes.CHANGED.listen(timer.look_soon),
        CLOCK_JUMPED.listen(timer.look_soon),
    ),
    on_start=_start,
    on_restore=_skip_past_runs,
)
