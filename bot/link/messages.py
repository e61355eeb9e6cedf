"""All the records of the link under one name, and the link's version.

| Kind     | From    | Contract                                                                  |
|----------|---------|---------------------------------------------------------------------------|
| command  | gateway | follows from stored state, is sent again on each connection, acts once    |
| event    | host    | kept on the host's disk until the gateway has committed and confirmed it  |
| progress | host    | lossy; the latest wins                                                    |
| request  | gateway | sent again until it is answered; the host runs each id once               |

A gateway must understand older hosts while they finish their turns, and it stores some of these
records. So add kinds and fields with defaults, never change one, and raise VERSION.
"""

from bot.link.commands import *  # noqa: F403
from bot.link.events import *  # noqa: F403
from bot.link.failures import *  # noqa: F403
from bot.link.jobs import *  # noqa: F403
from bot.link.network import *  # noqa: F403
from bot.link.record import *  # noqa: F403
from bot.link.requests import *  # noqa: F403
from bot.link.results import *  # noqa: F403
from bot.link.values import *  # noqa: F403

VERSION = 11
