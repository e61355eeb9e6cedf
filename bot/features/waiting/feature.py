"""What jobs and timers add to the gateway."""

from bot.core.feature import Feature
from bot.core.hooks import CLOCK_JUMPED, RESTORE_COMING
from bot.features.waiting import jobs, stopping, timers, tools, waking
from bot.router.hooks import STOP_ASKED
from bot.sessions import hooks
from storage import waits

FEATURE = Feature(
    tools=(tools.start_job, tools.wait, tools.check_jobs, tools.stop_job),
    jobs=(timers.FallDue, tools.SetTimer, tools.ReadOutput),
    listeners=(
        hooks.JOB_REPORTED.listen(jobs.on_report),
        hooks.HOST_READY.listen(jobs.reconcile),
        hooks.CARD_EXTRAS.listen(waking.on_card),
        hooks.STOP_ORDERED.listen(stopping.of_turn),
        hooks.SESSION_CLOSED.listen(stopping.on_close),
        hooks.SESSION_MOVING.listen(stopping.on_move),
        STOP_ASKED.listen(stopping.on_command),
        RESTORE_COMING.listen(stopping.before_restore),
        CLOCK_JUMPED.listen(timers.set_all),
    ),
    on_start=timers.set_all,
    on_restore=lambda db, _: waits.stop_all(db),
)
