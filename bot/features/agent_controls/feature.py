"""What the agent's controls add to the gateway."""

from bot.core.feature import Feature
from bot.features.agent_controls import choosing, compaction, models, plans
from bot.router.hooks import STATUS_EXTRAS, WAITING_FOR
from bot.sessions.hooks import ENDED_EXTRAS, TURN_CONTEXT, TURN_ENDED

FEATURE = Feature(
    commands=(models.model, models.effort, plans.plan),
    buttons=(choosing.choose, plans.go_ahead, plans.revise, compaction.compact),
    jobs=(models.AskAgent,),
    listeners=(
        TURN_CONTEXT.listen(plans.instruct),
        TURN_ENDED.listen(plans.note_proposal),
        WAITING_FOR.listen(plans.waiting_for),
        ENDED_EXTRAS.listen(plans.on_card),
        ENDED_EXTRAS.listen(compaction.on_card),
        STATUS_EXTRAS.listen(models.in_status),
        STATUS_EXTRAS.listen(plans.in_status),
        STATUS_EXTRAS.listen(compaction.in_status),
    ),
)
