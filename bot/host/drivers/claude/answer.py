"""Reads the events that answer a turn's prompts into that turn."""

import asyncio
import uuid
from typing import Literal

from bot.host.drivers import usage_limits
from bot.host.drivers.base import Json, Turn
from bot.host.drivers.claude import plan_mode
from bot.host.drivers.claude.calls import step_output, step_title
from bot.host.drivers.claude.context import ContextMeter
from bot.host.drivers.claude.failures import Failures
from bot.host.drivers.claude.gate import ClaudeGate, is_internal
from bot.host.drivers.claude.plan import TOOLS, Plan
from bot.host.drivers.claude.spend import Spend
from bot.link.messages import Failure

SUBAGENTS = ("local_agent", "local_workflow")
"""The kinds of background task that call tools, and so keep their turn open."""


class ClaudeAnswer:
    def __init__(
        self, turn: Turn, plan: Plan, failures: Failures, context: ContextMeter, *, is_hooked: bool
    ) -> None:
        self.turn = turn
        self.gate = ClaudeGate(turn)
        self._plan = plan
        self._failures = failures
        self._context = context
        self._is_hooked = is_hooked
        self._spend = Spend(turn)
        self.end: asyncio.Future[Failure | None] = asyncio.get_running_loop().create_future()
        self.is_given_up = False
        """Claude is still trying, so its process must be ended."""
        self._unanswered: set[str] = set()
        self._streamed: set[str] = set()
        self._message: Json = {}
        """The message that is streaming."""
        self._tools: dict[str, str] = {}
        """The name of each call's tool, until its result."""
        self._subagents: set[str] = set()
        """The subagents at work in the background."""
        self._has_delegated = False
        """Claude speaks again after its subagents, so only its going idle ends the turn."""

    def expect(self) -> str:
        """Make the id for a prompt. Prompts and results are not one to one, so results name it."""
        prompt = str(uuid.uuid4())
        self._unanswered.add(prompt)
        return prompt

    def read(self, event: Json) -> None:
        self.turn.touch()
        is_subagent = bool(event.get("parent_tool_use_id"))
        if event.get("type") in ("assistant", "user") and not is_subagent:
            self.turn.mark = event.get("uuid")
        match event:
            case {"type": "system"}:
                self._system(event)
            case {"type": "stream_event", "event": dict(inner)} if not is_subagent:
                self._stream(inner)
            case {"type": "assistant", "message": {"content": list(blocks)} as message}:
                # A slash command's output, or a reply to a retry without streaming, comes whole.
                is_whole = not (is_subagent or "error" in event or message["id"] in self._streamed)
                for block in blocks:
                    self._block(block, with_text=is_whole)
                # Last: a fault here must not hide a tool call, or a retry would run it again.
                self._count(message, message.get("usage") or {}, is_own=not is_subagent)
            case {"type": "user", "message": {"content": list(blocks)}}:
                self._note_plan(event)
                for block in blocks:
                    self._block(block, with_text=False)
            case {"type": "result"}:
                self._result(event)

    def finish(self, failure: Failure | None) -> None:
        if not self.end.done():
            self.is_given_up = bool(self._unanswered or self._subagents)
            self.end.set_result(failure)

    def _system(self, event: Json) -> None:
        match event:
            case {"subtype": "init", "model": str(model)}:
                self.turn.model = model
            case {"subtype": "api_retry"}:
                self._retry(event)
            case {"subtype": "compact_boundary"} if not event.get("parent_tool_use_id"):
                self._context.note_compaction()
                self.turn.is_final = True  # It would resume from the summary all the same.
            case _:
                self._follow_subagents(event)

    def _retry(self, event: Json) -> None:
        failure = self._failures.of_request(str(event.get("error", "")), event.get("error_status"))
        attempt = event.get("attempt", 1)
        # Left alone it would try a refused key for three minutes. Once is a token's refresh.
        if failure.kind == "not_logged_in" and attempt > 1:
            self.finish(failure)
        elif at_limit := usage_limits.lasting(self.turn, failure):
            self.finish(at_limit)
        self.turn.retrying(failure.kind, attempt)

    def _follow_subagents(self, event: Json) -> None:
        match event:
            case {"subtype": "background_tasks_changed", "tasks": list(tasks)}:
                working = {t["task_id"]: t for t in tasks if t["task_type"] in SUBAGENTS}
                for name in working.keys() - self._subagents:
                    self.turn.begin_step(name, f"Subagent {working[name].get('description', '')}")
                self._subagents = set(working)
                self._has_delegated |= bool(working)
            case {"subtype": "task_notification", "task_id": str(name), "status": status}:
                state: Literal["done", "failed"] = "done" if status == "completed" else "failed"
                self.turn.end_step(name, state, str(event.get("summary", "")))
            case {"subtype": "session_state_changed", "state": "idle"} if self._has_delegated:
                if not (self._unanswered or self._subagents):
                    self.finish(None)

    def _stream(self, event: Json) -> None:
        match event:
            case {"type": "message_start", "message": {"id": str(name)} as message}:
                self._streamed.add(name)
                self._message = message
                self._count(message, message.get("usage") or {})
            case {"type": "message_delta", "usage": dict(usage)}:
                self._count(self._message, usage)
            case {"type": "content_block_start", "content_block": {"type": "text"}}:
                self.turn.new_paragraph()
            case {"delta": {"type": "text_delta", "text": str(text)}}:
                self.turn.write(text)

    def _count(self, message: Json, usage: Json, *, is_own: bool = True) -> None:
        if (tokens := self._spend.on_message(message, usage)) and is_own:
            self._context.note_reply(self.turn, tokens)

    def _block(self, block: Json, *, with_text: bool) -> None:
        match block:
            case {"type": "text", "text": str(text)} if with_text:
                self.turn.new_paragraph()
                self.turn.write(text)
            case {"type": "tool_use", "name": tool} if tool in TOOLS:
                self._note_plan(block)
            case {"type": "tool_use", "name": tool, "input": given} if tool in plan_mode.TOOLS:
                plan_mode.note(self.turn, tool, given)
            case {"type": "tool_use", "id": str(call), "name": str(tool), "input": dict(arguments)}:
                self._tools[call] = tool
                self.turn.begin_step(call, step_title(tool, arguments, self.turn.site))
            case {"type": "tool_result", "tool_use_id": str(call)}:
                output = step_output(block)
                self.turn.end_step(call, "failed" if block.get("is_error") else "done", output)
                self._check_seen(call, has_run=not block.get("is_error"))

    def _check_seen(self, call: str, *, has_run: bool) -> None:
        """Fail the turn if a call ran that the hook never saw. A faulty call fails before that."""
        tool = self._tools.pop(call, None)
        is_due = self._is_hooked and has_run and tool and not is_internal(tool)
        if is_due and not self.gate.has_seen(call):
            self.finish(Failure(kind="call_unseen", subject=str(tool)))
            self.is_given_up = True

    def _note_plan(self, part: Json) -> None:
        if self._plan.read(part):
            self.turn.set_plan(self._plan.items.values())

    def _result(self, event: Json) -> None:
        self._spend.on_result(event)
        # A background command that ends starts a turn of its own, whose result is not our end.
        prompts = set(event.get("user_message_uuids") or ())
        if not (prompts or event.get("origin")):
            prompts = self._unanswered
        is_ours = bool(prompts & self._unanswered) or not self._unanswered
        self._unanswered = self._unanswered - prompts
        if is_ours and event.get("is_error"):
            self.finish(self._failures.of_result(event))
            return
        if self.turn.start.is_command and not self.turn.preview().text:
            self.turn.write(str(event.get("result") or ""))  # Why it did nothing, for one.
        if not (self._unanswered or self._has_delegated):
            self.finish(None)
