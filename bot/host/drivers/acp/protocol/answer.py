"""Reads the updates that answer a turn's prompts into that turn."""

import asyncio

from bot.host.drivers import usage_limits
from bot.host.drivers.acp.protocol.calls import AcpCall, step_title, text_of
from bot.host.drivers.base import Json, Turn
from bot.host.drivers.diagnosis import diagnose
from bot.link.messages import Failed, Failure, Todo, Usage


class AcpAnswer:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.last_words = ""
        """The latest piece of text, unless a tool was called since."""
        self.was_denied = False
        """The agent's latest request was denied."""
        self.reasons: list[str] = []
        """Why requests were denied, which the protocol's answer has no way to say."""
        self.has_counted = False
        self.seen: set[str] = set()
        """The calls that a hook or a request for permission has shown us before they ran."""
        self.failure: asyncio.Future[Failed] = asyncio.get_running_loop().create_future()
        """Set when the agent must be ended at once."""
        self._calls: dict[str, AcpCall] = {}
        """The calls that have not finished."""
        self._message: str | None = None

    def call(self, name: str) -> AcpCall:
        return self._calls.setdefault(name, AcpCall())

    def count(self, usage: Usage, cost: float = 0) -> None:
        """Add usage. A cost of zero counts as unknown: agents report it when they have no price."""
        self.has_counted = True
        self.turn.count(usage)
        if cost > 0:
            self.turn.cost = (self.turn.cost or 0) + cost

    def fail(self, failure: Failed) -> None:
        if not self.failure.done():
            self.failure.set_result(failure)

    def retrying(
        self, said: str, attempt: int, status: int | None = None, *, at: float = 0
    ) -> None:
        """Show that the agent will try again, or end the turn if it has met a usage limit."""
        kind = diagnose(said, status)
        self.turn.retrying(kind, attempt)
        # Only a provider that limits us advises so long a wait, whatever its words are.
        failure = Failure(kind="rate_limit" if kind == "agent_error" else kind, output=said)
        if at_limit := usage_limits.lasting(self.turn, failure, at):
            self.fail(Failed.of(at_limit))

    def fail_unseen(self, call: AcpCall) -> None:
        self.fail(Failed("call_unseen", step_title(call, self.turn.site)[:200]))

    def read(self, update: Json) -> AcpCall | None:
        """Show an update in the turn. Returns the call that it is about, if there is one."""
        match update:
            case {"sessionUpdate": "agent_message_chunk"} if self.failure.done():
                pass  # The agent talks on until its process has ended.
            case {"sessionUpdate": "agent_message_chunk"} if text := text_of(update):
                if not self.last_words or update.get("messageId") != self._message:
                    self.turn.new_paragraph()
                self.turn.write(text)
                self.last_words, self._message = text, update.get("messageId")
            case {"sessionUpdate": "tool_call" | "tool_call_update", "toolCallId": str(name)}:
                return self._step(name, update)
            case {"sessionUpdate": "usage_update", "used": int(used), "size": int(size)}:
                self.turn.measure_context(used, size)
            case {"sessionUpdate": "plan", "entries": list(entries)}:
                self.turn.set_plan(map(todo, entries))
        return None

    def _step(self, name: str, update: Json) -> AcpCall:
        call = self.call(name)
        is_new = not call.fields
        call.update(update)
        self.turn.has_used_tools = True
        status = call.fields.get("status")
        is_over = status in ("completed", "failed")
        if update["sessionUpdate"] == "tool_call":
            self.last_words, self.was_denied = "", False
        if call.title and (is_new or not is_over):
            self.turn.begin_step(name, step_title(call, self.turn.site))
        if is_over:
            self.turn.end_step(name, "done" if status == "completed" else "failed", call.output)
            del self._calls[name]  # Some providers use an id again.
        return call


def todo(entry: Json) -> Todo:
    title = str(entry.get("content", ""))
    match entry.get("status"):
        case "completed" | "cancelled":
            return Todo(title, "done")
        case "in_progress":
            return Todo(title, "running")
    return Todo(title, "pending")
