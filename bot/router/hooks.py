"""The points at which the router and the chat commands call features."""

from collections.abc import Callable, Iterable, Sequence

from bot.core.registry import Hook
from bot.core.transaction import Transaction
from bot.router.call import Call
from connectors.card import Card
from connectors.model import Message
from storage.tables import Inbound, Session, Turn

TAKES_EVENT = Hook[Callable[[Transaction, Inbound], str | None]]()
"""An event is about to be routed. A listener that takes it instead returns the outcome."""
MESSAGE_HEARD = Hook[Callable[[Transaction, str, Message], None]]()
"""A bot has received a message, whoever it is for."""
TAKES_MESSAGE = Hook[Callable[[Transaction, str, Message], str | None]]()
"""A message is no person's request to the bot. A listener that takes it returns the outcome."""
TAKES_REPLY = Hook[Callable[[Call], str | None]]()
"""A message would start a turn. A listener that was waiting for it instead returns the outcome."""
SESSION_ASKED = Hook[Callable[[Call], None]]()
"""A request has passed its checks, and a session is about to be opened for it."""
PICKS_WORKSPACE = Hook[Callable[[Call, Session, str], bool]]()
"""A request's session has no workspace. With True the listener picks one, or offers the picker."""
TURN_ASKED = Hook[Callable[[Call, Turn], None]]()
"""A turn has joined its session's queue."""
STOP_ASKED = Hook[Callable[[Call, Session, Turn | None], str | None]]()
"""Someone stops a session, or one turn of it. A listener that stopped more says what."""
STOP_SAID = Hook[Callable[[Call, Sequence[Session], bool], Iterable[str]]]()
"""`/stop` has stopped these sessions, which with True were idle. It says what else it stops."""
WAITING_FOR = Hook[Callable[[Call], Iterable[str]]]()
"""Gives the ids of sessions in which a feature waits for the caller to decide something."""
TAKES_AGENT_CHOICE = Hook[Callable[[Call, str], str | None]]()
"""Someone chose an agent. A listener that has applied the choice returns the reply."""
TAKES_MODEL_CHOICE = Hook[Callable[[Call, str | None], bool]]()
"""Someone chose a model where no session is open. True means that the listener has stored it."""
TAKES_CONTINUE = Hook[Callable[[Call, bool], bool]]()
"""Someone said `/continue`, or with True `/continue now`. A listener that acts returns True."""
STATUS_EXTRAS = Hook[Callable[[Call, Session], Card]]()
"""Gives a line and buttons for what `/status` says of a session."""
