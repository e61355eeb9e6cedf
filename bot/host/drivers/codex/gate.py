"""Judges each of Codex's tool calls before it runs, and what Codex then asks about it.

Commands and patches are also asked about here. Codex is set to ask only about what may leave its
sandbox, because a command that it has asked about is tried again outside, unasked, when it fails.
"""

import re
from collections import Counter
from dataclasses import replace

from bot.host.drivers import diffs
from bot.host.drivers.base import TOOL_SERVER, Decision, Json, Request, Turn
from bot.host.drivers.codex import edits, escalation, items, patches, requests
from bot.host.drivers.jsonrpc import RpcConnection
from bot.host.permissions import decisions
from bot.host.reading import gate as reading
from bot.host.reading.commands import Output
from bot.host.tools.registry import offered
from bot.link.rules import Kind

_ALLOWED = Decision(allow=True)
_INTERNAL = re.compile(r"update_plan|(message_user)?(request_user_input|send_message_to_user)\w*")
_MUST_BE_SEEN = ("commandExecution", "fileChange", "mcpToolCall", "imageView")


class CodexGate:
    """Judges the calls of one turn."""

    def __init__(
        self, turn: Turn, peer: RpcConnection, thread: str, unsandboxed: set[Kind]
    ) -> None:
        """`unsandboxed` has the kinds of call that always leave Codex's sandbox."""
        self._turn = turn
        self._peer = peer
        self._thread = thread
        self._unsandboxed = unsandboxed
        self.replays: dict[str, str] = {}
        """By call, the command that prints what the host has read in Codex's place."""
        self._passed: set[str] = set()
        self._commands: dict[str, str] = {}
        """The commands that need no further approval wherever they run, by call."""
        self._announced = Counter[str]()
        """How often the hook has shown each call. If twice, a command may have posed as it."""
        self._patches: list[list[patches.PatchEntry]] = []
        """The patches approved as shell commands. Codex shows each to the hook again."""
        self._edits: dict[str, Request] = {}
        """The latest request that was allowed, by path."""
        self._mcp_names: dict[str, str] = {}

    def title(self, call: Json) -> str:
        """The title of the step for a command, a patch or a picture. Other calls have none yet."""
        try:
            if changes := _changes(call):
                is_repeat = call["tool_name"] != "Bash" and changes in self._patches
                return "" if is_repeat else edits.title(self._turn, changes)
        except patches.PatchError:
            return "Edit"
        match call:
            case {"tool_name": "Bash"}:
                return f"Shell {self._command(call)}"
            case {"tool_name": "view_image", "tool_input": {"path": str(path)}}:
                whole = edits.whole_path(call["cwd"], path)
                return f"View {self._turn.site.shown(whole)}"
        return ""

    async def judge(self, call: Json) -> Decision:
        self._announced[call["tool_use_id"]] += 1
        try:
            decision = await self._decide(call)
        except patches.PatchError as error:
            return Decision(allow=False, reason=str(error))
        if decision.allow:
            self._passed.add(call["tool_use_id"])
        return decision

    def is_unseen(self, item: Json) -> bool:
        if item["type"] == "fileChange" and not self._edits.keys() >= set(items.paths(item)):
            return True
        if (replay := self.replays.get(item["id"])) and not items.runs(item, replay):
            return True
        return item["type"] in _MUST_BE_SEEN and item["id"] not in self._passed

    async def approve_command(self, params: Json) -> Decision:
        if (replay := self.replays.get(params["itemId"])) and items.runs(params, replay):
            return _ALLOWED  # The model asked to leave the sandbox, but this only prints.
        request = requests.unsandboxed(params, self._turn.site)
        is_approved = self._commands.pop(params["itemId"], None) == request.body
        if is_approved and self._announced[params["itemId"]] == 1:
            return _ALLOWED
        return await self._turn.ask(request)

    async def approve_patch(self, item: Json) -> Decision:
        """Approve a patch. In the workspace, Codex asks only where its user forbids writing."""
        site = self._turn.site
        for request in {self._edits[path] for path in items.paths(item)}:
            if decisions.is_inside(request, site) and not decisions.is_delicate(request, site):
                decision = await self._turn.ask(replace(request, leaves_sandbox=True))
                if not decision.allow:
                    return decision
        return _ALLOWED

    async def _decide(self, call: Json) -> Decision:
        if changes := _changes(call):
            return await self._edit(changes, is_command=call["tool_name"] == "Bash")
        match call["tool_name"], call["tool_input"]:
            case "Bash", _:
                return await self._run(call)
            case "view_image", given:
                return await self._permit(
                    _view(self.title(call), edits.whole_path(call["cwd"], given["path"]))
                )
            case name, _ if _INTERNAL.fullmatch(name) or self._is_ours(name):
                return _ALLOWED
            case name, {"model": str(model)} if model and name.endswith("spawn_agent"):
                if not await self._turn.may_use(model):
                    return Decision(allow=False, reason=f"The budget has no price for {model}.")
        name = await self._tool_name(call["tool_name"])
        if self._turn.is_configured_tool(name):
            return _ALLOWED
        return await self._turn.screen(requests.tool(name, call["tool_input"]))

    async def _run(self, call: Json) -> Decision:
        command = self._command(call)
        match await reading.answer(self._turn, requests.shell(command, "", leaves_sandbox=False)):
            case Output(replay=replay):
                self.replays[call["tool_use_id"]] = replay
                return _ALLOWED
            case Decision() as denial:
                return denial
        intent = await escalation.intent_of(self._peer, call)
        leaves_sandbox = intent.leaves_sandbox or "run" in self._unsandboxed
        request = requests.shell(command, intent.reason, leaves_sandbox=leaves_sandbox)
        decision = await self._permit(request)
        if decision.allow and (leaves_sandbox or intent.leaves_sandbox is not None):
            self._commands[call["tool_use_id"]] = command
        return decision

    async def _edit(self, changes: list[patches.PatchEntry], *, is_command: bool) -> Decision:
        if not is_command and changes in self._patches:
            self._patches.remove(changes)
            return _ALLOWED
        before = await diffs.snapshots(self._turn, edits.paths(changes))
        request = await edits.request(
            self._turn, changes, before, leaves_sandbox="edit" in self._unsandboxed
        )
        decision = await diffs.unless_changed(self._turn, before, await self._permit(request))
        if not decision.allow:
            return decision
        self._edits |= dict.fromkeys(request.subjects, request)
        if is_command:
            self._patches.append(changes)
        return decision

    async def _permit(self, request: Request) -> Decision:
        decision = await self._turn.screen(request)
        return await self._turn.ask(request) if decision.allow else decision

    async def _tool_name(self, name: str) -> str:
        """A tool's real name. The hook gets `mcp__a_b__c` where rules say `mcp__a-b__c`."""
        if name.startswith("mcp__") and name not in self._mcp_names:
            asked = {"threadId": self._thread, "detail": "toolsAndAuthOnly"}
            for server in await self._peer.call_paged("mcpServerStatus/list", asked, "data"):
                for tool in server["tools"].values():
                    real = f"mcp__{server['name']}__{tool['name']}"
                    self._mcp_names[_as_hooked(real)] = real
        return self._mcp_names.get(name, name)

    def _is_ours(self, name: str) -> bool:
        ours = (f"mcp__{TOOL_SERVER}__{tool.name}" for tool in offered(self._turn))
        return name in map(_as_hooked, ours)

    def _command(self, call: Json) -> str:
        return self._turn.site.with_folder(call["tool_input"]["command"], call["cwd"])


def _changes(call: Json) -> list[patches.PatchEntry] | None:
    match call["tool_name"], call["tool_input"]:
        case "apply_patch", given:
            return edits.changes_of(given["command"], call["cwd"])
        case "Bash", given if found := patches.in_command(given["command"]):
            return edits.changes_of(found[1], edits.whole_path(call["cwd"], found[0]))
    return None


def _view(title: str, path: str) -> Request:
    return Request(kind="read", subjects=(path,), title=title[:300], body=path, tool="view_image")


def _as_hooked(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)
