"""Commands that run on in the background of a session's agent, after the turn that began them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field

from bot.base.deadlines import wait_up_to
from bot.host.turns.turn import Turn
from bot.link import messages as link

MAX_LISTED = 100
STOP_DEADLINE = 5.0


@dataclass(frozen=True, slots=True)
class _Command:
    turn: Turn
    title: str
    stop: Callable[[], object]
    has_ended: asyncio.Event = field(default_factory=asyncio.Event)


class BackgroundCommands:
    """Tracks an agent's background commands, reporting each on the turn that began it."""

    def __init__(self) -> None:
        self._running: dict[str, _Command] = {}
        self._stopping: set[str] = set()
        self.latest: Turn | None = None
        """The turn whose command began or ended last, which is what an agent wakes up about."""

    @property
    def is_working(self) -> bool:
        return bool(self._running)

    def runs_for(self, turn_id: str) -> bool:
        return bool(self._of(turn_id))

    async def begin(self, turn: Turn, name: str, title: str, stop: Callable[[], object]) -> None:
        """Report that a command has begun. `stop` asks the agent to end it."""
        self._running[name] = _Command(turn, " ".join(title.split())[: link.MAX_TITLE], stop)
        self.latest = turn
        await turn.report(link.Background(self._titles(turn)))

    async def end(self, name: str) -> None:
        if command := self._running.pop(name, None):
            cut = (command.title,) if name in self._stopping else ()
            self._stopping.discard(name)
            self.latest = command.turn
            command.has_ended.set()
            await command.turn.report(link.Background(self._titles(command.turn), cut, "asked"))

    def stop(self, turn_id: str) -> None:
        for name, command in self._of(turn_id).items():
            self._stopping.add(name)
            command.stop()

    async def stop_and_wait(self, turn_id: str) -> None:
        ends = [command.has_ended for command in self._of(turn_id).values()]
        self.stop(turn_id)
        await asyncio.gather(*(wait_up_to(STOP_DEADLINE, end) for end in ends))

    async def end_all(self, cause: link.Cause) -> None:
        """Report that all commands have ended, as they do with the agent's process."""
        cut = {command.turn: self._titles(command.turn) for command in self._running.values()}
        self._running, self._stopping, self.latest = {}, set(), None
        for turn, titles in cut.items():
            await turn.report(link.Background((), titles, cause))

    def _of(self, turn_id: str) -> dict[str, _Command]:
        return {name: one for name, one in self._running.items() if one.turn.start.turn == turn_id}

    def _titles(self, turn: Turn) -> tuple[str, ...]:
        titles = [command.title for command in self._running.values() if command.turn is turn]
        return tuple(titles[:MAX_LISTED])
