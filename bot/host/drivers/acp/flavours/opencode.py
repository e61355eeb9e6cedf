"""OpenCode runs as an agent of our own, which our plugin defines and shows us every call of."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.base.deadlines import wait_up_to
from bot.host.drivers import diffs
from bot.host.drivers.acp.flavours.plain import Flavour
from bot.host.drivers.acp.protocol.answer import AcpAnswer, todo
from bot.host.drivers.acp.protocol.calls import AcpCall, to_read, to_run, to_use
from bot.host.drivers.acp.protocol.edits import FileEdit, to_edit, with_line_ends
from bot.host.drivers.acp.protocol.session import AcpSession
from bot.host.drivers.acp.sandboxed import opencode as sandboxed
from bot.host.drivers.acp.traits import OPENCODE
from bot.host.drivers.base import TOOL_SERVER, Decision, Json, Process, Request, Turn, verdict
from bot.host.drivers.jsonrpc import RpcError
from bot.host.reading import gate as reading
from bot.host.reading.commands import Output
from bot.link.messages import Failed, Usage

AGENT = "crewline"
CONFIG = sandboxed.CONTENT
PLUGIN = Path(__file__).with_name("opencode_plugin.js")
SKILLS_PLUGIN = PLUGIN.with_name("opencode_skills.js")
ARGUMENTS_DEADLINE = 5.0

_OURS = f"{TOOL_SERVER}_"
_READING = ("read", "grep", "glob", "lsp")
_EDITING = ("edit", "write", "apply_patch")
_INTERNAL = ("todowrite", "invalid")
# Over ACP a question, or a subagent's request, is never sent, and the turn would hang.
_DENIED = ("task", "question", "plan_enter", "plan_exit")
_LONG_OUTPUTS = ("opencode", "tool-output")
"""The folder where it keeps the whole of an output that it has cut short."""
_FILE_OF_MATCHES = re.compile(r"^(/.*):\n((?:(?!/).*\n?)*)", re.MULTILINE)


class OpenCode(Flavour):
    traits = OPENCODE

    _discarded: tuple[str, ...] = ()

    async def start(self, turn: Turn) -> Process:
        await self._furnish(sandboxed.furnishings)
        env = self._hook_variables() | {"CREWLINE_PERMISSIONS": json.dumps(self._permissions())}
        if self.is_confined:
            env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
        return await self._start_with_plugins([PLUGIN], env)

    async def start_in_terminal(self, arguments: Sequence[str]) -> Process:
        await self._furnish(sandboxed.furnishings)
        if self.launch.site.skills:
            return await self._start_with_plugins([], {}, arguments)
        return await super().start_in_terminal(arguments)

    async def _start_with_plugins(
        self, plugins: list[Path], env: dict[str, str], arguments: Sequence[str] = ()
    ) -> Process:
        if skills := self.launch.site.skills:
            plugins, env = [*plugins, SKILLS_PLUGIN], env | {"CREWLINE_SKILLS": str(skills.folder)}
        try:
            config = json.loads((self.launch.agent.env | self._furnishings.env).get(CONFIG) or "{}")
            config.setdefault("plugin", []).extend(map(Path.as_uri, plugins))
            if PLUGIN in plugins:
                agent = config.setdefault("agent", {}).setdefault(AGENT, {})
                agent |= {"mode": "primary", "disable": True}
                config.setdefault("experimental", {})["continue_loop_on_deny"] = True
        except (ValueError, AttributeError, TypeError) as error:
            problem = f"{CONFIG} must be a JSON object, without comments: {error}"
            raise self._cannot_start(problem) from error
        # Before it loads a plugin it waits for an npm install of its own, which may fail. An aside
        # must wait too: one that ends mid-install leaves a lock that the next must wait out.
        defaults, env = {"npm_config_fetch_retries": "0"}, env | {CONFIG: json.dumps(config)}
        return await self._start_with(plugins, defaults=defaults, env=env, arguments=arguments)

    async def prepare(self, session: AcpSession) -> None:
        self._discarded = tuple(session.discarded)
        try:
            await session.set_mode(AGENT)
        except RpcError as error:
            raise self._cannot_start(
                "OpenCode did not load Crewline's plugin, without which no rule would hold. "
                "Remove --pure and OPENCODE_PURE, and check that each opencode.json is valid."
            ) from error

    async def announce_model(self, turn: Turn, model: str) -> None:
        """Skip the check of the price: OpenCode has its own, and our plugin tells of any gap."""
        turn.model = model

    async def screen(self, answer: AcpAnswer | None, sent: Json) -> Json:
        if not answer:
            return await super().screen(answer, sent)
        turn = answer.turn
        if "discarded" in sent:
            discarded, self._discarded = self._discarded, ()
            return verdict(Decision(allow=True), discarded=discarded)
        if "unpriced" in sent:
            return verdict(await _admit(answer, sent["unpriced"]))
        if "matches" in sent:
            return verdict(Decision(allow=True), matches=await _readable(turn, sent["matches"]))
        tool, arguments = sent["tool"], sent["arguments"]
        if tool in _EDITING:
            # It asks about each edit, and only then says which files that touches.
            may_read = await turn.may_read(arguments.get("filePath") or ".")
            return verdict(Decision(may_read, "This workspace's rules forbid reading this file."))
        answer.seen.add(sent["id"])
        if _needs_no_verdict(turn, tool):
            return verdict(Decision(allow=True))
        request = self._request(tool, arguments)
        match self.is_confined and await reading.answer(turn, request):
            case Output(text=text):
                return verdict(Decision(allow=True), output=text)
            case Decision() as denial:
                return verdict(denial)
        must_ask = request.kind == "read" and not self._is_long_output(request.subjects[0])
        return verdict(await (turn.ask if must_ask else turn.screen)(request))

    async def judge(self, answer: AcpAnswer, call: AcpCall, asked: Json) -> Request | bool:
        # The request may overtake the update that holds the call's arguments.
        await wait_up_to(ARGUMENTS_DEADLINE, call.has_started)
        request = AcpCall(asked)
        match asked.get("kind"), request.arguments:
            case "execute", {"command": str(command)}:
                return self._request("bash", {**call.arguments, "command": _as_written(command)})
            case "edit", _ if request.paths:
                return await _to_edit(answer.turn, call, request)
            case "other", {"parentDir": _} | {"directories": _}:
                # A read outside has been asked about, and an edit outside is about to be.
                is_covered = call.name in (*_READING, *_EDITING)
                return is_covered or to_use("external_directory", request)
        if _needs_no_verdict(answer.turn, call.name):
            return True
        return to_use(call.name, call if call.arguments else request)

    def on_update(self, answer: AcpAnswer, update: Json, call: AcpCall | None) -> None:
        match update:
            case {"title": "todowrite", "rawInput": {"todos": list(todos)}}:
                answer.turn.set_plan(map(todo, todos))
            case {"kind": "execute", "status": "in_progress", "title": str(command)}:
                answer.turn.begin_step(update["toolCallId"], _as_written(command))
            case {"status": "completed"} if call and update["toolCallId"] not in answer.seen:
                answer.fail_unseen(call)
            case {"sessionUpdate": "_retry", "attempt": int(attempt), "message": str(message)}:
                answer.retrying(message, attempt, at=update.get("next", 0) / 1000)
            case {"sessionUpdate": "_request_usage", "tokens": tokens}:
                usage = Usage(
                    model=update.get("model") or answer.turn.model,
                    input=tokens["input"],
                    output=tokens["output"] + tokens["reasoning"],
                    cache_read=tokens["cache"]["read"],
                    cache_write=tokens["cache"]["write"],
                )
                answer.count(usage, update["cost"])

    async def finish(self, answer: AcpAnswer, session: AcpSession) -> None:
        if answer.turn.start.is_command and answer.turn.prompt.startswith("/compact"):
            answer.turn.fullness = None  # It reports the size of what it has just summed up.

    def _request(self, tool: str, arguments: Json) -> Request:
        site = self.launch.site
        if tool == "bash":
            return to_run(arguments["command"], arguments.get("workdir"), site, tool=tool)
        if tool == "skill" and (file := site.skill_file(arguments.get("name"))):
            return to_read([file], site, tool=tool)
        if tool not in _READING:
            return to_use(tool, AcpCall({"rawInput": arguments}))
        is_search = tool in ("grep", "glob")
        path = arguments.get("path" if is_search else "filePath") or "."
        # Of a folder it shows only names, or matches that we filter.
        is_filtered = (site.folder / path).is_dir()
        return to_read([path], site, tool=tool, is_filtered=is_filtered)

    def _is_long_output(self, path: str) -> bool:
        folder = (self.launch.site.folder / path).resolve().parent
        return not self.is_confined and folder.parts[-2:] == _LONG_OUTPUTS

    def _permissions(self) -> Json:
        free = ["read", "grep", "glob", "todowrite", f"{_OURS}*"]
        free += ["bash"] if self.is_confined else ["lsp", "skill"]
        free = [] if self.launch.is_aside else free
        permissions: Json = {"free": free, "denied": _DENIED, "isConfined": self.is_confined}
        if skills := self.launch.site.skills:
            permissions["skills"] = {"root": str(skills.root), "names": [*skills.descriptions]}
        return permissions


def _needs_no_verdict(turn: Turn, tool: str) -> bool:
    return tool in _INTERNAL or tool.startswith(_OURS) or turn.is_configured_tool(f"mcp_{tool}")


async def _admit(answer: AcpAnswer, model: str) -> Decision:
    try:
        await answer.turn.use_model(model)
    except Failed as refusal:
        answer.fail(refusal)
        return Decision(allow=False, reason="This model has no known price.")
    return Decision(allow=True)


async def _readable(turn: Turn, matches: str) -> str:
    """The output of a search, without the files that the turn may not read."""
    files = list(_FILE_OF_MATCHES.finditer(matches))
    kept = [file[0] for file in files if await turn.may_read(file[1])]
    if len(kept) == len(files):
        return matches
    return "".join(kept) or "No files found"


async def _to_edit(turn: Turn, call: AcpCall, request: AcpCall) -> Request:
    """Work out an edit's change, as OpenCode's diff ignores line ends and drops indentation."""
    path, changes = request.paths[0], request.changes
    match call.name, call.arguments:
        case "write", {"content": str(content)}:
            changes = [FileEdit(path, None, content)]
        case "edit", {"oldString": str(old), "newString": str(new)} if old:
            text = (await diffs.snapshot(turn, path)).text
            old, new = with_line_ends(old, like=text), with_line_ends(new, like=text)
            if old in text:
                changes = [FileEdit(path, text, text.replace(old, new))]
    if len(changes) < len(request.paths):
        changes = []
    given = call.arguments.get("patchText") or to_use(call.name, call).body
    edit = await to_edit(turn, request.paths, changes, tool=call.name, otherwise=given)
    return replace(edit, language=edit.language or "diff")


def _as_written(command: str) -> str:
    """A command without what our plugin put before it."""
    return command.removeprefix("true; ") if ">" in command else command
