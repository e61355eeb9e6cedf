"""The parts of the core that one run of the gateway shares."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from bot.base.clock import Clock
from bot.config.model import Config
from bot.core.connection import Connection
from bot.core.delivery.sender import OutboxSender
from bot.core.fleet import Fleet
from bot.core.registry import Registry
from bot.core.wakeups import Wakeups

if TYPE_CHECKING:
    from bot.core.http.server import HttpServer

T = TypeVar("T")


@dataclass(frozen=True, slots=True, kw_only=True)
class Services:
    config: Config
    bots: dict[str, Connection]
    senders: dict[str, OutboxSender]
    hosts: Fleet
    server: "HttpServer | None"
    """The HTTP server. None with `web: false`."""
    wakeups: Wakeups
    fence: Callable[[], Awaitable[None]]
    """Await it before reaching outside. It returns only while no other gateway can be leading."""
    must_reload: asyncio.Event
    stopping: asyncio.Event = field(default_factory=asyncio.Event)
    registry: Registry = field(default_factory=Registry)
    clock: Clock = field(default_factory=Clock)
    _states: dict[type, Any] = field(default_factory=dict)

    def state(self, shape: type[T]) -> T:
        """This run's one instance of a class, for what its module keeps in memory."""
        found: T | None = self._states.get(shape)
        return self._states.setdefault(shape, shape()) if found is None else found
