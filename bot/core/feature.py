"""A feature is one value that lists all that it adds to the gateway."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from dataclasses import dataclass

from msgspec import Struct
from sqlmodel import Session as Db

from bot.core.commands import ButtonHandler, Command
from bot.core.gateway import Gateway
from bot.core.jobs import Job
from bot.core.registry import Declaration, Listener, Registry
from bot.core.tools import Tool
from bot.core.transaction import Transaction
from connectors.http import Server


@dataclass(frozen=True, slots=True, kw_only=True)
class Feature:
    commands: Sequence[Command] = ()
    buttons: Sequence[ButtonHandler] = ()
    tools: Sequence[Tool] = ()
    jobs: Sequence[type[Job]] = ()
    stored_types: Sequence[type[Struct]] = ()
    """The feature's other classes that are stored under a tag."""
    listeners: Sequence[Listener] = ()
    tasks: Sequence[Callable[[Gateway], Coroutine[None, None, None]]] = ()
    """Tasks that run in the background until the gateway stops or reloads."""
    routes: Callable[[Gateway, Server], None] | None = None
    """Mounts its routes, if the HTTP server is on."""
    before_start: Callable[[Gateway], Awaitable[None]] | None = None
    """Reads what its listeners need from outside the database. The start waits, so it is brief."""
    on_start: Callable[[Transaction], None] | None = None
    """Carries on where the last run left off. It runs before any task."""
    on_restore: Callable[[Db, float], None] | None = None
    """Given a backup that is being restored and the time, ends what was under way in it."""
    parts: Callable[[Transaction], Iterable["Feature"]] | None = None
    """Gives those of its optional parts that this run needs. It imports them only then."""

    def add_to(self, registry: Registry) -> None:
        named: list[Declaration] = [*self.commands, *self.buttons, *self.tools]
        registry.add(named, (*self.jobs, *self.stored_types), self.listeners)


def parts_in_use(tx: Transaction, features: Iterable[Feature]) -> Iterator[Feature]:
    for feature in features:
        yield feature
        yield from feature.parts(tx) if feature.parts else ()
