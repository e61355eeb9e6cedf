"""OpenCode runs as an agent of our own, whose permissions outrank every configured one."""

import asyncio
import contextlib
import json
from pathlib import Path

from bot.host.drivers.acp.answer import Answer, todo
from bot.host.drivers.acp.calls import Call, request_for, to_run, to_use
from bot.host.drivers.acp.flavours.plain import Flavour
from bot.host.drivers.acp.session import Session
from bot.host.drivers.base import TOOL_SERVER, Traits
from bot.host.drivers.lines import Json
from bot.host.permission import Request
from bot.link.messages import Failed

AGENT = "crewline"
CONFIG = "OPENCODE_CONFIG_CONTENT"
PLUGIN = Path(__file__).with_name("opencode_plugin.js")
ARGUMENTS_DEADLINE = 5.0

_READING = ("read", "grep", "glob")
_HARMLESS = dict.fromkeys(("todowrite", f"{TOOL_SERVER}_*"), "allow")
_USUAL: Json = {
    "*": "ask",
    **_HARMLESS,
    **dict.fromkeys(("grep", "glob", "lsp", "skill"), "allow"),
    "read": {"*": "allow", "*.env": "ask", "*.env.*": "ask", "*.env.example": "allow"},
    # Over ACP a question, or a subagent's request, is never sent, and the turn would hang.
    **dict.fromkeys(("task", "question", "plan_enter", "plan_exit"), "deny"),
}
# Its own idea of "outside" takes in the whole repository, so it asks and we look at each path.
_READ_ONLY: Json = {"*": "deny", **_HARMLESS, **dict.fromkeys(_READING, "ask")}


class OpenCode(Flavour):
    traits = Traits(
        modes=("read", "ask", "edits", "auto"),
        steers=True,
        forks=True,
        forks_elsewhere=False,
        commands=("compact", "init"),
        variables=("OPENCODE_*",),
        login=("~/.local/share/opencode/auth.json:rw", "~/.config/opencode", str(PLUGIN)),
        terminal=("--session", "{id}"),
    )

    def environment(self) -> dict[str, str]:
        try:
            config = json.loads(self.launch.agent.env.get(CONFIG) or "{}")
            agent = config.setdefault("agent", {}).setdefault(AGENT, {})
            agent |= {"mode": "primary", "permission": self._permissions()}
            config.setdefault("experimental", {})["continue_loop_on_deny"] = True
            config.setdefault("plugin", []).append(PLUGIN.as_uri())
        except (ValueError, AttributeError, TypeError) as error:
            problem = f"{CONFIG} must be a JSON object, without comments: {error}"
            raise Failed("cannot_start", self.launch.agent.command[0], problem) from error
        confined = {"OPENCODE_DISABLE_PROJECT_CONFIG": "1"} if self.is_confined else {}
        # Before it loads a plugin it waits for an npm install of its own, which may fail. An aside
        # must wait too: one that ends mid-install leaves a lock that the next must wait out.
        defaults = {"npm_config_fetch_retries": "0"}
        return defaults | self.launch.agent.env | confined | {CONFIG: json.dumps(config)}

    async def prepare(self, session: Session) -> None:
        await session.set_mode(AGENT)
        if session.cost is None:
            await session.command("/crewline-cost")  # An unknown one only reports the cost so far.

    async def judge(self, call: Call, asked: Json) -> Request | bool:
        # The request may overtake the update that holds the call's arguments.
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(call.has_started.wait(), ARGUMENTS_DEADLINE)
        site, request = self.launch.site, Call(asked)
        if self.is_confined:
            places = (call.arguments.get(key) or "." for key in ("filePath", "path"))
            is_reading = call.name in _READING and bool(call.arguments)
            return is_reading and all(map(site.relative, places))
        match asked.get("kind"), request.arguments:
            case "execute", {"command": str(command)}:
                return to_run(_as_written(command), call.arguments.get("workdir"), site)
            case "edit", _:
                return request_for(request, site)
            case "other", {"parentDir": _} | {"directories": _}:
                return to_use("external_directory", request)
        return to_use(call.name, call if call.arguments else request)

    def overhear(self, answer: Answer, update: Json) -> None:
        match update:
            case {"title": "todowrite", "rawInput": {"todos": list(todos)}}:
                answer.turn.set_plan(map(todo, todos))
            case {"kind": "execute", "status": "in_progress", "title": str(command)}:
                answer.turn.begin_step(update["toolCallId"], _as_written(command))

    def _permissions(self) -> Json:
        if self.launch.is_aside:
            return {"*": "deny"}
        return _READ_ONLY if self.is_confined else _USUAL


def _as_written(command: str) -> str:
    """Without what our plugin put before it."""
    return command.removeprefix("true; ") if ">" in command else command
