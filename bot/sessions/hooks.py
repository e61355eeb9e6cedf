"""The points at which sessions call features."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bot.base.translations import Translator
from bot.core.gateway import Gateway
from bot.core.hooks import Signal
from bot.core.places import Place
from bot.core.registry import Hook
from bot.core.transaction import Transaction
from bot.link.messages import Asked, Hello, HostRefused, JobEnded, JobStarted, Permissions, Result
from bot.link.publishing import Incoming
from bot.link.skills import Skill
from bot.sessions.waits import Wait
from connectors.card import Card
from connectors.model import Message
from storage.slots import QueueEntry
from storage.tables import Approval, Session, Turn

if TYPE_CHECKING:
    from storage.tables.feedback import Feedback


@dataclass(frozen=True, slots=True)
class Ended:
    turn: Turn
    session: Session
    result: Result


@dataclass(frozen=True, slots=True)
class Followed:
    earlier: Turn
    turn: Turn


@dataclass(frozen=True, slots=True)
class StopOrder:
    turn: Turn
    by: str


@dataclass(frozen=True, slots=True)
class Allowance:
    """What was settled for a turn by whatever made it."""

    mode: Permissions | None = None
    """It takes the place of the session's mode."""
    rules: tuple[str, ...] = ()
    """Allow rules, beside those of the workspace and the session."""


TURNS = "turns"
"""The topic that is woken whenever a turn's card is drawn."""

TURN_ENDED = Signal[Ended]()
AUTOMATED_TURN_ENDED = Signal[Ended]()
"""Follows `TURN_ENDED` for a turn that has a `source`."""
TURN_FOLLOWED = Signal[Followed]()
"""A turn was queued that continues the request of one that has ended."""
STOP_ORDERED = Signal[StopOrder]()
"""A turn is to stop, or if it has ended, all that it has left to go on."""
APPROVAL_DECIDED = Signal[Approval]()
"""A request or a question that people were asked has got its verdict."""
SESSION_CLOSED = Signal[Session]()
SESSION_RENAMED = Signal[Session]()
SESSION_MOVING = Signal[Session]()
"""The session is about to leave its host."""
QUEUE_MOVED = Signal[None]()
"""A slot or a folder may have become free."""
FEEDBACK_GIVEN: "Signal[Feedback]" = Signal()

BLOCKS_TURN = Hook[Callable[[Transaction, QueueEntry, list[QueueEntry]], Wait | None]]()
"""Given a turn that wants a slot and those that have one, says what else it must wait for.

The turn stays queued and is asked about again and again, so the listener changes nothing. It calls
`queue.reconsider` when its answer may have changed.
"""
HOLDS_TURN = Hook[Callable[[Transaction, Turn], bool]]()
"""A turn would start now. True means that the listener has made it `preparing` again."""
HOLDS_STEERING = Hook[Callable[[Transaction, Turn], bool]]()
"""The same for a message that would steer now. The listener offers it to `busy` again later."""
CHECKS_WAIT = Hook[Callable[[Transaction, Turn], None]]()
"""A turn would begin a job or a timer, and so earn another turn. A listener may raise `Refusal`."""
ALLOWANCE = Hook[Callable[[Transaction, Turn, Session], Allowance | None]]()
"""Gives the allowance of a turn that has a `source`, if that is the listener's."""
TAKES_RULES = Hook[Callable[[Transaction, Turn, list[str]], bool]]()
"""Always allow was pressed. True means that the listener keeps the rules instead of the session."""
INSTRUCTIONS = Hook[Callable[[Transaction, Session], str]]()
"""Gives text for the standing instructions of a session's agent."""
SKILLS = Hook[Callable[[Transaction, Session], Sequence[Skill]]]()
"""Gives the skills of a session's agent. It is called for every turn, so it reads no file, and
gives the same `Skill` objects for as long as they have not changed."""
LATEST_SKILLS = Hook[Callable[[Gateway, str, str], Awaitable[Sequence[Skill]]]]()
"""Reads the skills that the next turn would have, given the names of its bot and its workspace."""
TURN_CONTEXT = Hook[Callable[[Transaction, Turn, Session], str]]()
"""Gives text that the agent is told after a turn's prompt."""
HIDES_MESSAGE = Hook[Callable[[Transaction, Place, Message], bool]]()
"""Whether a message is left out of what agents are told of a chat's history."""
TEAMMATES = Hook[Callable[[Transaction, Turn, Session], list[str]]]()
"""Gives the sessions whose branches a turn in a clone is to see."""
KEEPS_CHECKOUT = Hook[Callable[[Transaction, Session], bool]]()
"""A session has closed. True means that the listener will have its checkout removed later."""
INCOMING = Hook[Callable[[Transaction, Turn], Incoming | None]]()
"""Gives the commits that the checkout is to get before a turn that has a `source`."""
HAS_POLICY = Hook[Callable[[], bool]]()
"""Whether the host must also report the requests that it would allow by itself."""
TAKES_REQUEST = Hook[Callable[[Transaction, Turn, Asked], bool]]()
"""An agent asks for permission. True means that the listener decides it, or asks people later."""
HOST_CONNECTED = Hook[Callable[[Transaction, str], None]]()
"""The host of this name has said hello. What is sent now comes before any turn or request."""
HOST_READY = Hook[Callable[[Transaction, str, Hello], None]]()
"""The events that this host had kept are in, and the turns of its earlier runs are cut short."""
JOB_REPORTED = Hook[Callable[[Transaction, Turn, JobStarted | JobEnded], None]]()
"""A job of this turn has started or ended. The same report may come twice."""
HOST_REFUSED = Hook[Callable[[Transaction, Turn, HostRefused], None]]()
"""A sandbox has refused a connection. The turn is its session's latest, and may have ended."""
CARD_EXTRAS = Hook[Callable[[Transaction, Turn, Translator], Card]]()
"""Gives notes, buttons and perhaps a status for any card of a turn that asks people nothing."""
ANSWER_EXTRAS = Hook[Callable[[Transaction, Turn, Translator], Card]]()
"""Gives notes and buttons for the card of a turn that has answered."""
ENDED_EXTRAS = Hook[Callable[[Transaction, Turn, Result, Translator], Card]]()
"""Gives notes and buttons for the card of a turn that has ended, in whatever way."""
TRANSCRIPT_URL = Hook[Callable[[Transaction, Session], str | None]]()
"""Where people can read a session in full."""
