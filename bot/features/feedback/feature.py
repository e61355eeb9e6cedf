"""What feedback adds to the gateway."""

from bot.core.feature import Feature
from bot.features.feedback import commands
from bot.features.feedback.thumbs import thumbs
from bot.sessions.hooks import ANSWER_EXTRAS

_THUMBS = Feature(listeners=(ANSWER_EXTRAS.listen(thumbs),))

FEATURE = Feature(
    commands=(commands.comment,),
    buttons=(commands.rate,),
    parts=lambda tx: [_THUMBS] if tx.config.cards.feedback else [],
)
