"""What the live check adds to the gateway. The control socket starts the check itself."""

from bot.core.feature import Feature
from bot.core.hooks import UNTIL_READY
from bot.features.live_check import answers
from bot.router.hooks import TAKES_EVENT

FEATURE = Feature(listeners=(UNTIL_READY.listen(answers.load), TAKES_EVENT.listen(answers.take)))
