"""The tool calls of one of Kimi's turns, from its hook to its request for permission."""

import asyncio
import contextlib
import json
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from bot.host.drivers import proposals, questions
from bot.host.drivers.acp.flavours import kimi_hook
from bot.host.drivers.acp.flavours.plain import OUR_TOOLS
from bot.host.drivers.acp.protocol.answer import AcpAnswer
from bot.host.drivers.acp.protocol.calls import AcpCall, to_read, to_run, to_use
from bot.host.drivers.base import Decision, Json, Launch, Request, Turn

MAX_HOOK_WAIT = kimi_hook.DEADLINE - 15

_READING = ("Read", "ReadMediaFile", "Grep", "Glob")
_EDITING = ("Write", "Edit")
_WEB = ("FetchURL", "WebSearch")
_INTERNAL = ("TodoList", "SetTodoList", "ExitPlanMode", "select_tools")
_NEVER_ASKED = ("Agent", "AgentSwarm", "Skill", "NotifyUser")
_STILL_WAITING = "Nobody has answered yet. Make exactly this call again to go on waiting."
_USE_OUR_SEARCH = f"{OUR_TOOLS}search_files searches the files that this turn may read."


class KimiCalls:
    def __init__(self, launch: Launch) -> None:
        self.writes: dict[Path, tuple[str, bool]] = {}
        """The tool that is about to write each file, and whether it changes only a part."""
        self._launch = launch
        self._requests: dict[str, Request] = {}
        """By id, the calls that it is about to ask about. It then shows little but the id."""
        self._waits: dict[str, asyncio.Future[Decision]] = {}

    async def screen(self, answer: AcpAnswer, sent: Json) -> Decision:
        turn, tool, arguments = answer.turn, sent["tool_name"], sent["tool_input"]
        name, signature = sent["tool_call_id"], _signature(tool, arguments)
        answer.seen |= {name, signature}
        if tool in _EDITING:
            is_partial = tool == "Edit" or arguments.get("mode") == "append"
            self.writes[expanded(self._launch, arguments["path"])] = tool, is_partial
        if tool in (*_INTERNAL, *_EDITING) or _is_served_by_host(turn, tool):
            return Decision(allow=True)
        if tool == "EnterPlanMode":
            return proposals.enter(turn)
        if tool == "AskUserQuestion":
            return await self._wait(signature, lambda: _answers(turn, arguments))
        request = self._request(tool, arguments)
        if tool in (*_READING, *_WEB):  # It would not ask about these.
            decision = await self._wait(signature, lambda: turn.ask(request))
            if tool == "Grep" and not decision.allow and await turn.unreadable(request.subjects[0]):
                return replace(decision, reason=f"{decision.reason} {_USE_OUR_SEARCH}")
            return decision
        decision = await self._wait(signature, lambda: turn.screen(request))
        # Two subagents may give their calls the same id.
        will_ask = decision.allow and tool not in _NEVER_ASKED
        if will_ask and self._requests.setdefault(name, request) != request:
            return Decision(allow=False, reason="Another call is waiting. Try again.")
        return decision

    def judge(self, turn: Turn, call: AcpCall, asked: Json) -> Request | bool:
        tool = asked["title"]  # Here the title is always the tool's name.
        if _is_served_by_host(turn, tool) or tool in _EDITING:
            return True
        if request := self._requests.pop(_raw_id(asked), None):
            return request
        if tool in _READING:  # Such as in `.git`, where it has doubts of its own.
            return to_use(tool, AcpCall(asked))
        return bool(arguments := _arguments(call)) and self._request(tool, arguments)

    def on_update(self, answer: AcpAnswer, update: Json, call: AcpCall) -> None:
        name, status = update["toolCallId"], update.get("status")
        if status in ("completed", "failed"):
            self._requests.pop(_raw_id(update), None)
        if status == "failed" and call.output.startswith('{"answers"'):
            answer.turn.end_step(name, "done", call.output)
        if status != "completed" or call.fields.get("kind") == "edit":
            return
        # It answers a call that repeats another without running it.
        if not {name, _raw_id(update), _signature(call.name, _arguments(call))} & answer.seen:
            answer.fail_unseen(call)

    async def close(self) -> None:
        for waiting in self._waits.values():
            waiting.cancel()
        await asyncio.gather(*self._waits.values(), return_exceptions=True)

    def _request(self, tool: str, arguments: Json) -> Request:
        site = self._launch.site
        if tool == "Bash":
            return to_run(arguments["command"], arguments.get("cwd"), site, tool=tool)
        if tool == "Skill" and (file := site.skill_file(arguments.get("skill"))):
            return to_read([file], site, tool=tool)
        if tool not in _READING:
            return to_use(tool, AcpCall({"rawInput": arguments}))
        path = expanded(self._launch, arguments.get("path") or ".")
        return to_read([str(path)], site, tool=tool, is_filtered=tool == "Glob")

    async def _wait(self, signature: str, decide: Callable[[], Awaitable[Decision]]) -> Decision:
        """A hook cannot wait long, so a request that nobody has answered stays open for a retry."""
        if signature not in self._waits:
            self._waits[signature] = asyncio.ensure_future(decide())
        waiting = self._waits[signature]
        await asyncio.wait([waiting], timeout=MAX_HOOK_WAIT)
        if not waiting.done():
            return Decision(allow=False, reason=_STILL_WAITING)
        self._waits.pop(signature, None)
        return waiting.result()


def expanded(launch: Launch, path: str) -> Path:
    """The path as Kimi understands it."""
    home = launch.agent.env.get("HOME") or str(Path.home())
    is_at_home = path == "~" or path.startswith("~/")
    return Path(os.path.normpath(launch.site.folder / (home + path[1:] if is_at_home else path)))


def _is_served_by_host(turn: Turn, tool: str) -> bool:
    return tool.startswith(OUR_TOOLS) or turn.is_configured_tool(tool)


async def _answers(turn: Turn, arguments: Json) -> Decision:
    """Kimi's own tool drops a typed answer, so it is vetoed, with the answers as the reason."""
    answers = await questions.answers(turn, arguments["questions"], multiple_key="multi_select")
    if answers is None:
        return Decision(allow=False, reason=questions.UNANSWERED)
    said = json.dumps({"answers": answers}, ensure_ascii=False, separators=(",", ":"))
    return Decision(allow=False, reason=said)


def _signature(tool: str, arguments: Json) -> str:
    return json.dumps([tool, arguments], sort_keys=True)


def _raw_id(call: Json) -> str:
    """Over ACP, the turn's number comes before the id that a hook gets."""
    return str(call["toolCallId"]).partition(":")[2]


def _arguments(call: AcpCall) -> Json:
    """A call's arguments, which come only as its text until the call is allowed."""
    with contextlib.suppress(ValueError):
        if isinstance(given := call.arguments or json.loads(call.text), dict):
            return given
    return {}
