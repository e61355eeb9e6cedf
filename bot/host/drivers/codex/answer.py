"""Reads Codex's notifications into a turn."""

import asyncio
from collections.abc import Callable
from typing import Literal

from bot.host.drivers import usage_limits
from bot.host.drivers.base import Decision, Json, Turn
from bot.host.drivers.codex import failures, items
from bot.host.drivers.codex.gate import CodexGate
from bot.host.drivers.codex.subagents import Subagents
from bot.link.messages import Failure, Todo

_PLAN_STATES: dict[str, Literal["running", "done"]] = {"inProgress": "running", "completed": "done"}


class CodexAnswer:
    """Subagents report under threads of their own. Their steps show, and their words do not."""

    def __init__(
        self, turn: Turn, thread: str, gate: CodexGate, on_question: Callable[[Json], None]
    ) -> None:
        self.turn = turn
        self.gate = gate
        self.subagents = Subagents(turn, thread)
        self.unseen: asyncio.Future[Failure] = asyncio.get_running_loop().create_future()
        """Set when a call runs that was not screened."""
        self.running: dict[str, Json] = {}
        """The tool calls under way."""
        self.is_given_up = False
        """Codex is still trying, so its process must be ended."""
        self._thread = thread
        self._on_question = on_question
        self._streamed: set[str] = set()
        self._unstarted: dict[str, str] = {}
        """Allowed calls that Codex has yet to report, each with Codex's id for its turn."""
        self._retries = 0
        self._rate_limits: Json = {}
        self.expect()

    def expect(self) -> None:
        """Be ready for one of Codex's turns. A late reply to a question takes a further one."""
        self.end: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        self.active: str | None = None
        """Codex's id for the turn, while it runs."""

    async def screen(self, call: Json) -> Decision:
        """Judge a call and begin its step: Codex reports none that is denied or fails at once."""
        if self.unseen.done():
            return Decision(allow=False, reason="The turn has ended.")
        name, title = call["tool_use_id"], self.gate.title(call)
        if title:
            self.turn.begin_step(name, title)
        decision = Decision(allow=False)
        try:
            decision = await self.gate.judge(call)
        finally:
            if not decision.allow:
                self.turn.begin_step(name, title or call["tool_name"])
                self.turn.end_step(name, "failed", decision.reason)
            elif title:
                self._unstarted[name] = call["turn_id"]
        return decision

    def read(self, method: str, params: Json) -> None:
        self.turn.touch()
        self.subagents.read(method, params)
        match method, params:
            # Either comes only when the calls of the model's reply have returned.
            case ("thread/tokenUsage/updated", {"turnId": over}) | (
                "turn/completed",
                {"turn": {"id": over}},
            ):
                for call in [call for call, turn in self._unstarted.items() if turn == over]:
                    del self._unstarted[call]
                    self.turn.end_step(call, "failed")
        match method, params:
            case "item/started", {"item": dict(item), "threadId": thread}:
                self._begin({**item, "threadId": thread})
            case "item/completed", {"item": {"id": str(name)} as item} if name in self.running:
                del self.running[name]
                has_failed = item.get("status") in ("failed", "declined")
                self.turn.end_step(
                    name, "failed" if has_failed else "done", items.step_output(item)
                )
            case "account/rateLimits/updated", {"rateLimits": dict(state)}:
                self._rate_limits = state
            case _, {"threadId": self._thread}:
                self._read_own(method, params)

    def _read_own(self, method: str, params: Json) -> None:
        match method, params:
            case "turn/started", {"turn": {"id": str(name)}}:
                self.active = self.turn.mark = name
            case "item/agentMessage/delta", {"itemId": str(name), "delta": str(text)}:
                self._write(name, text)
            case "item/completed", {"item": {"type": "agentMessage" | "plan"} as item}:
                self._message(item)
            case "turn/plan/updated", {"plan": list(plan)}:
                self.turn.set_plan(
                    Todo(step["step"], _PLAN_STATES.get(step["status"], "pending")) for step in plan
                )
            case "thread/tokenUsage/updated", {"tokenUsage": {"last": last} as usage}:
                self.turn.measure_context(last["totalTokens"], usage["modelContextWindow"] or 0)
            case "model/rerouted", {"toModel": str(model)}:
                self.turn.model = model
            case "error", {"willRetry": True, "error": dict(error)}:
                self._retry(failures.of_turn(error, self._rate_limits))
            case "turn/completed", {"turn": dict(ended)}:
                has_failed = ended["status"] == "failed" or ended.get("error")
                failure = failures.of_turn(ended.get("error") or {}, self._rate_limits)
                self._finish(failure if has_failed else None)

    def _begin(self, item: Json) -> None:
        title = items.step_title(item, self.turn.site)
        if item["type"] == "contextCompaction" and self.turn.start.is_command:
            title = "Compact"
        if self.gate.is_unseen(item) and not self.unseen.done():
            self.unseen.set_result(Failure(kind="call_unseen", subject=(title or "")[:200]))
        if title:
            self._unstarted.pop(item["id"], None)
            self.running[item["id"]] = item
            if item["id"] not in self.gate.replays:  # That step has the model's own command.
                self.turn.begin_step(item["id"], title)
            self._retries = 0

    def _message(self, item: Json) -> None:
        if item.get("questions"):
            for question in item["questions"]:
                self._on_question(question)
        elif item["id"] not in self._streamed:
            self._write(item["id"], item["text"])

    def _write(self, message: str, text: str) -> None:
        if self.unseen.done():
            return  # Codex talks on until its process has ended.
        if message not in self._streamed:
            self._streamed.add(message)
            self.turn.new_paragraph()
        self.turn.write(text)
        self._retries = 0

    def _retry(self, failure: Failure) -> None:
        if self.is_given_up:
            return  # Codex tries on until it has been closed.
        self._retries += 1
        # Once is a token's refresh.
        if failure.kind == "not_logged_in" and self._retries > 1:
            self.is_given_up = True
            self._finish(failure)
        elif at_limit := usage_limits.lasting(self.turn, failure):
            self.is_given_up = True
            self._finish(at_limit)
        self.turn.retrying(failure.kind, self._retries)

    def _finish(self, failure: Failure | None) -> None:
        self.active = None
        if not self.end.done():
            self.end.set_result(failure)
