"""What workflows add to the gateway."""

from bot.core.feature import Feature
from bot.features.flows.hooks import START_WORKFLOW
from bot.features.workflows import commands, listeners, plan, starting
from bot.sessions import hooks

FEATURE = Feature(
    commands=(commands.workflow,),
    stored_types=(plan.WorkflowRun,),
    listeners=(
        START_WORKFLOW.listen(starting.for_automation),
        hooks.ALLOWANCE.listen(listeners.allowance),
        hooks.SESSION_CLOSED.listen(listeners.on_close),
    ),
)
