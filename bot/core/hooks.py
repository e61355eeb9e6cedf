"""The points at which the core calls features. Sessions and the router have their own."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.core.connection import Connection, Follow
from bot.core.gateway import Gateway
from bot.core.registry import Hook
from bot.core.transaction import Transaction
from bot.link.messages import Failure, WorkspaceSpec
from bot.link.publishing import GitLogin
from storage.tables.alerts import Alert
from storage.writer import is_outage

T = TypeVar("T")


class Signal(Hook[Callable[[Transaction, T], None]]):
    """Tells features what was decided, inside the transaction that decided it."""

    def send(self, tx: Transaction, news: T) -> None:
        """Call every listener. If one fails, only its own changes are undone."""
        if not (listeners := tx.registry.listeners(self)):
            return
        try:
            with tx.all_or_nothing():  # A savepoint for each costs more than most of them do.
                for listener in listeners:
                    listener(tx, news)
        except Exception as error:
            if is_outage(error):
                raise
            for listener in listeners:
                with tx.contained(listener.__qualname__):
                    listener(tx, news)


ALERT_RAISED = Signal[Alert]()
CLOCK_JUMPED = Signal[None]()
"""The machine has slept or its clock was set, so each `schedule_at` must be repeated."""
JOB_GIVEN_UP = Hook[Callable[[Transaction, str, Failure], bool]]()
"""The turn with this id waited for a job that has failed for good. True if its card now says so."""
RESTORE_COMING = Hook[Callable[[Transaction], None]]()
"""The database is about to be replaced with a backup."""
BACKLOG_READER = Hook[Callable[[Gateway, Connection], Follow]]()
"""Gives what runs beside each connection of a bot, to read the messages that it missed."""
GIT_LOGIN = Hook[Callable[[Gateway, str, str, WorkspaceSpec], Awaitable[GitLogin | None]]]()
"""Given a host, and a workspace's name and spec, gives the token that its remote is read with."""
UNTIL_READY = Hook[Callable[[Gateway], Awaitable[object]]]()
"""No message is handled until these listeners have returned."""
DRAIN = Hook[Callable[[], bool]]()
"""At a shutdown or a reload: start no more work, and return whether all of it has ended."""
ABORT = Hook[Callable[[], Awaitable[None]]]()
"""After `DRAIN`: cut short the work that still runs."""
