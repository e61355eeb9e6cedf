"""How one part of the gateway hears what another has decided, inside the same transaction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.core.transaction import Transaction
from bot.link.messages import Result
from storage.tables import Session, Turn
from storage.tables.alerts import Alert
from storage.tables.feedback import Feedback
from storage.writer import is_outage

T = TypeVar("T")


class Signal(Generic[T]):
    def __init__(self) -> None:
        self._listeners: list[Callable[[Transaction, T], None]] = []

    def listen(
        self, listener: Callable[[Transaction, T], None]
    ) -> Callable[[Transaction, T], None]:
        self._listeners.append(listener)
        return listener

    def send(self, tx: Transaction, news: T) -> None:
        """A listener that breaks is undone alone."""
        try:
            with tx.all_or_nothing():  # A savepoint for each costs more than most of them do.
                for listener in self._listeners:
                    listener(tx, news)
        except Exception as error:
            if is_outage(error):
                raise
            for listener in self._listeners:
                with tx.contained(listener.__qualname__):
                    listener(tx, news)


@dataclass(frozen=True, slots=True)
class Ended:
    turn: Turn
    session: Session
    result: Result


TURN_ENDED: Signal[Ended] = Signal()
TURN_FOLLOWED: Signal[Turn] = Signal()
"""A turn was queued that takes up the request of one that has ended."""
SESSION_CLOSED: Signal[Session] = Signal()
SESSION_MOVING: Signal[Session] = Signal()
"""It is about to leave its host."""
ALERT_RAISED: Signal[Alert] = Signal()
FEEDBACK_GIVEN: Signal[Feedback] = Signal()
