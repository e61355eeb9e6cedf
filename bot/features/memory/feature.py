"""What remembering facts adds to the gateway."""

from bot.core.feature import Feature
from bot.features.memory import briefing, cards, commands, proposals
from bot.sessions.hooks import HIDES_MESSAGE, TURN_CONTEXT

FEATURE = Feature(
    commands=(commands.remember, commands.memory, commands.forget),
    buttons=(proposals.press,),
    tools=(proposals.propose,),
    jobs=(proposals.Proposal,),
    listeners=(
        TURN_CONTEXT.listen(briefing.news),
        HIDES_MESSAGE.listen(cards.holds_facts),
    ),
)
