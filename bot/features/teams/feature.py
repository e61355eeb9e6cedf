"""What teams add to the gateway."""

from bot.core.feature import Feature
from bot.features.teams import commands, delegation, dispatch, hand_offs, membership, team_context
from bot.router.hooks import STOP_ASKED, TAKES_AGENT_CHOICE, TAKES_MODEL_CHOICE
from bot.sessions import hooks

FEATURE = Feature(
    commands=(commands.team,),
    tools=(hand_offs.hand_off, dispatch.dispatch),
    jobs=(hand_offs.WrapUp,),
    stored_types=(dispatch.Dispatch,),
    listeners=(
        hooks.INSTRUCTIONS.listen(team_context.briefing),
        hooks.TURN_CONTEXT.listen(team_context.catch_up),
        hooks.TEAMMATES.listen(delegation.teammates),
        hooks.TEAMMATES.listen(dispatch.subtasks_of),
        hooks.TURN_ENDED.listen(hand_offs.release),
        hooks.SESSION_CLOSED.listen(lambda tx, it: dispatch.review_all(tx, it.bot, it.chat)),
        STOP_ASKED.listen(dispatch.stop_from),
        TAKES_AGENT_CHOICE.listen(membership.choose_agent),
        TAKES_MODEL_CHOICE.listen(membership.choose_model),
    ),
)
