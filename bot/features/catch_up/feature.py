"""What catch-up adds to the gateway."""

from bot.core.feature import Feature
from bot.core.hooks import BACKLOG_READER
from bot.features.catch_up.follower import Follower

FEATURE = Feature(
    listeners=(BACKLOG_READER.listen(lambda gateway, bot: Follower(gateway, bot).follow),)
)
