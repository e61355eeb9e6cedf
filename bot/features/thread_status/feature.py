"""What the threads' status adds to the gateway."""

from bot.core.feature import Feature
from bot.features.thread_status import publisher, states
from bot.router.hooks import MESSAGE_HEARD
from bot.sessions.hooks import SESSION_CLOSED, SESSION_RENAMED

FEATURE = Feature(
    listeners=(
        MESSAGE_HEARD.listen(states.note_native_request),
        SESSION_CLOSED.listen(states.note_change),
        SESSION_RENAMED.listen(states.note_change),
    ),
    tasks=(publisher.keep_up,),
)
