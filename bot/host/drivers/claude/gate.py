"""Answers Claude's two requests about a tool call: our hook before each, and its own question."""

from collections.abc import Awaitable, Callable

from bot.host.drivers import diffs, questions
from bot.host.drivers.base import TOOL_SERVER, Decision, Json, Request, Turn
from bot.host.drivers.claude import plan, plan_mode, skills
from bot.host.drivers.claude.calls import describe
from bot.host.drivers.claude.edits import Inexact
from bot.host.reading import gate as reading
from bot.host.reading.commands import Output

_WAIT = 2_000_000
"""Seconds, as near to for ever as its timers go: the hook may wait for a person."""
HOOKS = {
    "PreToolUse": [{"hookCallbackIds": ["screen"], "timeout": _WAIT, "onFailure": "block"}],
    # A hook that makes no worktree keeps subagents and workflows in the session's checkout.
    "WorktreeCreate": [{"hookCallbackIds": ["worktree"]}],
}
_INTERNAL = (*plan.TOOLS, "TaskGet", "TaskList", "TaskStop", "ToolSearch", "AskUserQuestion")
_ASKING_MODES = "default", "manual", "plan", None
_DELEGATING = "Agent", "Task"
_ISOLATED = "Subagents work in this session's own checkout. Leave out `isolation`."


class ClaudeGate:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._folders: dict[str, str] = {}
        """For each call that the hook has seen, where Claude's shell was."""
        self._may_be_granted: bool | None = None if turn.start.is_command else False
        """A skill may have allowed tools for the rest of the turn. None until that is looked up."""

    def has_seen(self, call: str) -> bool:
        return call in self._folders

    async def respond(self, request: Json) -> Json:
        match request:
            case {"subtype": "hook_callback", "callback_id": "screen", "input": dict(call)}:
                verdict = await self._screen(call)
                output = {"hookEventName": "PreToolUse", **verdict}
                return {"hookSpecificOutput": output} if verdict else {}
            case {"subtype": "can_use_tool", "tool_name": "AskUserQuestion"}:
                return await self._put_questions(request["input"])
            case {"subtype": "can_use_tool", "tool_name": tool} if tool in plan_mode.TOOLS:
                decision = plan_mode.decide(self._turn, tool, given := request["input"])
                allowed = {"behavior": "allow", "updatedInput": given}
                return allowed if decision.allow else _denial(decision.reason)
            case {"subtype": "can_use_tool"}:
                return await self._ask(request)
            case {"subtype": "hook_callback", "callback_id": "worktree"}:
                return {}
        raise ValueError(f"Unknown request: {request.get('subtype')}")

    async def _screen(self, asked: Json) -> Json:
        """Judge a call for the hook. An empty verdict leaves Claude to ask or not, as it would."""
        tool, given = asked["tool_name"], asked["tool_input"]
        self._folders[asked["tool_use_id"]] = asked["cwd"]
        if tool in plan_mode.TOOLS:
            decision = plan_mode.decide(self._turn, tool, given)
            return {} if decision.allow else _veto(decision.reason)
        if is_internal(tool) or plan_mode.is_plan_file(self._turn, tool, given):
            return {}
        if tool in _DELEGATING and given.get("isolation"):
            return _veto(_ISOLATED)
        if tool == "Bash" and (verdict := await self._read_instead(given, asked["cwd"])):
            return verdict
        if tool == "Skill":
            given = given | {"skill": await skills.full_name(self._turn, str(given.get("skill")))}
        outcome = await self._judge(self._turn.screen, tool, given, asked["cwd"])
        verdict = {}
        if isinstance(outcome, dict) and tool == "Skill":
            verdict = await self._review_skill(str(given.get("skill")))
        elif isinstance(outcome, dict) and await self._may_not_ask(asked):
            outcome = await self._judge(self._turn.ask, tool, given, asked["cwd"])
            verdict = {"permissionDecision": "allow"}
        if isinstance(outcome, str):
            return _veto(outcome)
        return verdict if outcome == asked["tool_input"] else verdict | {"updatedInput": outcome}

    async def _review_skill(self, name: str) -> Json:
        review = await skills.review(self._turn, name)
        if review.objection:
            return _veto(review.objection)
        if review.may_grant:
            self._may_be_granted = True
        return {"additionalContext": review.advice} if review.advice else {}

    async def _may_not_ask(self, asked: Json) -> bool:
        """Whether a skill's `allowed-tools`, or a subagent's own mode, may let a call run."""
        if self._may_be_granted is None:
            typed = "".join(self._turn.start.command.split()[:1])
            self._may_be_granted = (await skills.review(self._turn, typed)).may_grant
        is_loose = self._may_be_granted or asked.get("permission_mode") not in _ASKING_MODES
        return is_loose and asked["tool_name"] not in _DELEGATING

    async def _read_instead(self, given: Json, folder: str) -> Json:
        """The verdict on a command that the host answers itself. Empty for any other."""
        call = await describe(self._turn, "Bash", given, folder)
        match await reading.answer(self._turn, call.request):
            case Output(replay=replay):
                return {"permissionDecision": "allow", "updatedInput": {"command": replay}}
            case Decision(reason=reason):
                return _veto(reason)
        return {}

    async def _ask(self, asked: Json) -> Json:
        folder = self._folders.get(asked.get("tool_use_id", ""), str(self._turn.site.folder))
        outcome = await self._judge(self._turn.ask, asked["tool_name"], asked["input"], folder)
        if isinstance(outcome, str):
            return _denial(outcome)
        return {"behavior": "allow", "updatedInput": outcome}

    async def _judge(
        self, decide: Callable[[Request], Awaitable[Decision]], tool: str, given: Json, folder: str
    ) -> Json | str:
        """The arguments that the call may run with, or the reason why it may not."""
        if self._turn.is_configured_tool(tool):
            return given
        try:
            call = await describe(self._turn, tool, given, folder)
        except Inexact as error:
            return str(error)
        decision = await diffs.unless_changed(self._turn, call.before, await decide(call.request))
        return call.arguments if decision.allow else decision.reason

    async def _put_questions(self, given: Json) -> Json:
        answers = await questions.answers(
            self._turn, given["questions"], multiple_key="multiSelect"
        )
        if answers is None:
            return _denial(questions.UNANSWERED)
        return {"behavior": "allow", "updatedInput": {**given, "answers": answers}}


def is_internal(tool: str) -> bool:
    """Whether a tool reaches nothing but Claude's own state, or the bot."""
    return tool in _INTERNAL or tool.startswith(f"mcp__{TOOL_SERVER}__")


def _veto(reason: str) -> Json:
    return {"permissionDecision": "deny", "permissionDecisionReason": reason}


def _denial(reason: str) -> Json:
    return {"behavior": "deny", "message": reason}
