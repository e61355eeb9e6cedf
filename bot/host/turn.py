"""A running turn, as a driver sees it: a transcript to write, and people to ask."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from bot.host import permission
from bot.host.permission import Decision, Request
from bot.host.site import Site
from bot.host.transcript import Transcript
from bot.link import messages as link
from bot.link import rules

_STOPPED = Decision(allow=False, reason="The turn was stopped.")


@dataclass(frozen=True, slots=True)
class Image:
    media_type: str
    base64: str


class Turn(Transcript):
    site: Site
    """Set before a runner sees the turn."""

    def __init__(
        self, start: link.Start, report: Callable[[link.EventBody], Awaitable[None]]
    ) -> None:
        super().__init__()
        self.start = start
        self.report = report
        self.prompt = start.prompt
        self.images: list[Image] = []
        self.resume = start.resume
        """The conversation that a new process must continue."""
        self.is_fork = start.is_fork
        """Continue in a copy of `resume`, and leave that one as it is."""
        self.ending: asyncio.Future[link.Outcome] = asyncio.get_running_loop().create_future()
        """Set when the turn must end before its agent is done."""
        self.hurry = asyncio.Event()
        self.steers: dict[str, bool] = {}
        """Whether the agent took each steering message."""
        self.added: list[str] = []
        """The texts of those that it took."""
        self._rules = start.rules
        self._waits: dict[str, asyncio.Future[Decision]] = {}

    @property
    def is_waiting(self) -> bool:
        """For a person or for the gateway, so the agent's silence means nothing."""
        return bool(self._waits)

    async def remember(self, token: str | None) -> None:
        """Store what resumes this conversation, as early as it can be resumed. None forgets it."""
        self.resume, self.is_fork = token, False
        await self.report(link.Resumable(token=token))

    async def use_model(self, model: str) -> None:
        """Say which model will answer, before it is prompted. Raises `Failed` if it may not."""
        self.model = model

    async def unreadable(self, folder: str = ".") -> list[str]:
        """The files and whole folders under this one that the turn may not read, from the top."""
        return []

    async def screen(self, request: Request) -> Decision:
        """Check a call before the agent decides whether to ask about it. Allowed means only that
        nothing forbids it."""
        if rule := rules.denial(self._rules.deny, request.kind, request.subjects):
            return Decision(allow=False, reason=f"This workspace's rules forbid it: {rule}")
        return Decision(allow=True)

    async def ask(self, request: Request) -> Decision:
        """Get permission: from the mode, a rule, a policy or a person. Cancel to take it back."""
        if self.ending.done():
            return _STOPPED
        settled = permission.settle(request, self.start.permissions, self._rules, self.site)
        if settled and not settled.allow:
            self.refused = " ".join(request.subjects)[:200]
            return settled
        if settled and not self.start.has_policy:
            return settled
        rule = None if self.start.is_guest else permission.rule_for(request, self.site)
        name, facts = secrets.token_hex(8), None
        if self.start.has_policy:
            facts = permission.facts(request, self.site, bool(settled), self.start.is_guest)
        return await self._put(
            link.Asked(name, request.title, request.body, request.language, rule, facts=facts)
        )

    async def question(
        self, text: str, options: Sequence[str] = (), *, is_multiple: bool = False
    ) -> tuple[str, ...]:
        """The options that a person chose, or their own words. Empty if nobody answered."""
        name, choices = secrets.token_hex(8), tuple(options)
        asked = link.Asked(name, "", text, options=choices, is_multiple=is_multiple)
        return (await self._put(asked)).answers

    async def call_gateway(
        self, name: str, arguments: dict[str, Any], data: bytes = b""
    ) -> Decision:
        """Have the gateway run a tool, waiting out any restart. The text is in `reason`."""
        call = secrets.token_hex(8)
        return await self._wait(call, link.ToolCall(call, name, arguments, data))

    def decide(self, command: link.Decide) -> None:
        if command.rule:
            self._rules = replace(self._rules, allow=(*self._rules.allow, command.rule))
        self._resolve(command.approval, Decision(command.allow, command.reason, command.answers))

    def answer_tool(self, command: link.ToolAnswer) -> None:
        self._resolve(command.call, Decision(not command.is_error, command.text))

    def end(self, outcome: link.Outcome) -> None:
        if not self.ending.done():
            self.ending.set_result(outcome)
        self.hurry.set()
        for name in self._waits:
            self._resolve(name, _STOPPED)

    async def _put(self, asked: link.Asked) -> Decision:
        try:
            return await self._wait(asked.approval, asked)
        except asyncio.CancelledError:
            await self.report(link.Retracted(asked.approval))
            raise

    async def _wait(self, name: str, event: link.EventBody) -> Decision:
        if self.ending.done():
            return _STOPPED
        answer: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._waits[name] = answer
        try:
            await asyncio.shield(self.report(event))
            return await answer
        finally:
            del self._waits[name]
            self.touch()

    def _resolve(self, name: str, decision: Decision) -> None:
        if (answer := self._waits.get(name)) and not answer.done():
            answer.set_result(decision)
