"""What workflows add to the gateway."""

from bot.core.feature import Feature
from bot.features.flows.hooks import READ_INVOCATION, START_WORKFLOW
from bot.features.workflows import commands, folder_claims, listeners, plan, starting, unwatched
from bot.features.workflows.saving import answers, drafting, drafts
from bot.sessions import hooks

FEATURE = Feature(
    commands=(commands.workflow,),
    buttons=(answers.press,),
    tools=(drafting.submit_workflow,),
    jobs=(drafts.Draft, unwatched.Deadline),
    stored_types=(plan.WorkflowRun,),
    listeners=(
        START_WORKFLOW.listen(starting.for_automation),
        READ_INVOCATION.listen(commands.read_invocation),
        hooks.ALLOWANCE.listen(listeners.allowance),
        hooks.BLOCKS_TURN.listen(folder_claims.keeps_out),
        hooks.QUEUE_MOVED.listen(folder_claims.wake_the_next),
        hooks.AUTOMATED_TURN_ENDED.listen(drafting.on_turn),
        hooks.SESSION_CLOSED.listen(listeners.on_close),
    ),
)
