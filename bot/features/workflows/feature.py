"""What workflows add to the gateway."""

from bot.core.feature import Feature
from bot.features.flows.hooks import START_WORKFLOW
from bot.features.workflows import commands, folder_claims, listeners, plan, starting
from bot.sessions import hooks

FEATURE = Feature(
    commands=(commands.workflow,),
    stored_types=(plan.WorkflowRun,),
    listeners=(
        START_WORKFLOW.listen(starting.for_automation),
        hooks.ALLOWANCE.listen(listeners.allowance),
        hooks.USES_FOLDER.listen(folder_claims.keeps_out),
        hooks.QUEUE_MOVED.listen(folder_claims.wake_the_next),
        hooks.SESSION_CLOSED.listen(listeners.on_close),
    ),
)
