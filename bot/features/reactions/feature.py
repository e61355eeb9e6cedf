"""What reactions add to the gateway."""

from bot.core.feature import Feature
from bot.features.reactions import requests
from bot.router.hooks import SESSION_ASKED, TURN_ASKED
from bot.sessions.hooks import TURN_ENDED, TURN_FOLLOWED

FEATURE = Feature(
    listeners=(
        SESSION_ASKED.listen(requests.react_at_once),
        TURN_ASKED.listen(requests.track),
        TURN_FOLLOWED.listen(requests.pass_on),
        TURN_ENDED.listen(lambda tx, _: tx.wake(requests.TOPIC)),
    ),
    tasks=(requests.keep_up,),
)
