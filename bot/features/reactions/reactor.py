"""Changes one bot's reactions to those that are wanted, within its platform's rates."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from bot.base import retries
from bot.core.connection import Connection
from bot.core.delivery.rates import ApiCall, Kind
from connectors.errors import ConnectorError, MissingScope, TryAgain
from connectors.reactions import Reaction, ReactionRemoval, Reactions
from storage.reactions import Target

log = logging.getLogger(__name__)

MAX_CHANGING = 20
"""While this many messages wait for a change, no further one gets a reaction."""
DEADLINE = 5.0
ATTEMPTS = 200
"""For an ending. They last for over an hour and a half."""


@dataclass(slots=True)
class Marked:
    """The reactions on one message."""

    wanted: Reaction
    added: Reaction | None = None
    shown: set[Reaction] = field(default_factory=set)
    """All that it may show, since a call that failed may have worked."""
    is_changing: bool = False


class Reactor:
    def __init__(
        self,
        bot: Connection,
        connector: Reactions,
        tasks: asyncio.TaskGroup,
        on_change: Callable[[], None],
    ) -> None:
        self.marked: dict[Target, Marked] = {}
        self._bot = bot
        self._connector = connector
        self._removal = connector if isinstance(connector, ReactionRemoval) else None
        self._tasks = tasks
        self._on_change = on_change
        self._changing = 0
        self._lacks_scope = False

    def has_room_for(self, target: Target) -> bool:
        """Whether another message can get a reaction now. If not, it never gets one."""
        is_busy = self._changing >= MAX_CHANGING or self._bot.is_flooded or self._lacks_scope
        return not is_busy and self._bot.rates.wait(_call("react", target)) <= 0

    def show(self, target: Target, reaction: Reaction) -> None:
        marked = self.marked.setdefault(target, Marked(reaction))
        marked.wanted = reaction
        if not marked.is_changing and (marked.added, marked.shown) != (reaction, {reaction}):
            marked.is_changing = True
            self._changing += 1
            self._tasks.create_task(self._change(target, marked))

    async def _change(self, target: Target, marked: Marked) -> None:
        """Add before removing, since Slack allows far fewer removals."""
        while marked.added != marked.wanted or marked.shown != {marked.wanted}:
            if marked.added != marked.wanted:
                marked.shown.add(new := marked.wanted)
                marked.added = new
                await self._try("react", self._connector.react, target, new)
            else:
                marked.shown.remove(old := next(iter(marked.shown - {marked.wanted})))
                if self._removal:
                    await self._try("unreact", self._removal.unreact, target, old)
        marked.is_changing = False
        self._changing -= 1
        if marked.wanted != "taken":
            self._on_change()

    async def _try(
        self,
        kind: Kind,
        act: Callable[[str, str, Reaction], Awaitable[None]],
        target: Target,
        reaction: Reaction,
    ) -> None:
        async def attempt() -> None:
            await self._bot.rates.take(call := _call(kind, target))
            try:
                async with asyncio.timeout(DEADLINE):
                    await act(target.chat, target.message, reaction)
            except TryAgain as error:
                if error.after:
                    self._bot.rates.pause(call, error.after)
                raise

        if self._lacks_scope:
            return
        try:
            if (kind, reaction) == ("react", "taken"):  # The card soon says as much.
                await attempt()
            else:
                await retries.briefly(TryAgain, TimeoutError, attempts=ATTEMPTS)(attempt)
        except MissingScope as error:
            if kind == "react":
                self._lacks_scope = True
                log.info("%s adds no reactions until its next start. %s", self._bot.name, error)
        except (ConnectorError, TimeoutError) as error:
            log.debug("%s: a reaction was not changed: %r", self._bot.name, error)
        except Exception:
            log.exception("The connector of %s broke", self._bot.name)


def _call(kind: Kind, target: Target) -> ApiCall:
    return ApiCall(kind, target.chat, target.message)
