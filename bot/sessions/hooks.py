"""How one part of the gateway hears what another has decided, inside the same transaction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from bot.core.transaction import Work
from bot.link.messages import Result
from storage.tables import Session, Turn
from storage.tables.alerts import Alert
from storage.tables.feedback import Feedback
from storage.writer import is_outage

T = TypeVar("T")


class Signal(Generic[T]):
    def __init__(self) -> None:
        self._listeners: list[Callable[[Work, T], None]] = []

    def listen(self, listener: Callable[[Work, T], None]) -> Callable[[Work, T], None]:
        self._listeners.append(listener)
        return listener

    def send(self, work: Work, news: T) -> None:
        """A listener that breaks is undone alone."""
        try:
            with work.all_or_nothing():  # A savepoint for each costs more than most of them do.
                for listener in self._listeners:
                    listener(work, news)
        except Exception as error:
            if is_outage(error):
                raise
            for listener in self._listeners:
                with work.contained(listener.__qualname__):
                    listener(work, news)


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
