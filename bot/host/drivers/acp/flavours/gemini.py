"""Gemini CLI runs no hook over ACP, so it gets a policy that makes it ask about every call."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.host.drivers import diffs, proposals
from bot.host.drivers.acp.flavours import gemini_home, gemini_policy
from bot.host.drivers.acp.flavours.gemini_settings import SHELL, GeminiRules, SettingsError
from bot.host.drivers.acp.flavours.gemini_skills import LoadedSkills
from bot.host.drivers.acp.flavours.plain import Flavour
from bot.host.drivers.acp.protocol.answer import AcpAnswer
from bot.host.drivers.acp.protocol.calls import AcpCall, text_of, to_read, to_run, to_use
from bot.host.drivers.acp.protocol.edits import FileEdit, to_edit, with_line_ends
from bot.host.drivers.acp.protocol.session import AcpSession
from bot.host.drivers.acp.protocol.transcripts import TranscriptFiles
from bot.host.drivers.acp.sandboxed import gemini as sandboxed
from bot.host.drivers.acp.traits import GEMINI, GEMINI_FOLDER
from bot.host.drivers.base import Json, Launch, Process, Request, Turn
from bot.host.tools import registry
from bot.link.messages import Usage

_FOLDER = re.compile(r"\[in (.*?)\](?: \(| \[background\]|$)", re.DOTALL)
_RETRY = re.compile(r"\[Retry (\d+)/\d+\] (.*)", re.DOTALL)
_HARMLESS = (*gemini_policy.INTERNAL, gemini_policy.OURS)
_PLAN_IN_REPLY = "You are planning now. Change nothing, and give your whole plan in your reply."
# In a folder that it does not trust it silently drops every MCP server, ours too.
_DEFAULTS = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_CLI_NO_RELAUNCH": "true"}
_EVERYWHERE = "across all workspace directories"


class Gemini(Flavour):
    traits = GEMINI
    resumes_with_last_model = False

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch)
        self._policy: TemporaryDirectory[str] | None = None
        self._theirs = GeminiRules(rules=[], checkers=[], trusted_servers=[])
        self._skills = LoadedSkills(launch.site)
        self._records: TranscriptFiles | None = None
        self._counted: set[str] = set()

    async def start(self, turn: Turn) -> Process:
        self._skills = LoadedSkills(self.launch.site)
        self._policy = TemporaryDirectory(prefix="crewline-policy-")
        folder, ours = Path(self._policy.name), [tool.name for tool in registry.offered(turn)]
        # Its search cannot leave files out, and a refusal would not tell the model to use ours.
        hides_search = bool(await turn.unreadable())
        try:
            self._theirs = await asyncio.to_thread(
                gemini_policy.write, folder, self.launch, ours, hides_search=hides_search
            )
        except SettingsError as error:
            raise self._cannot_start(str(error)) from error
        # It ignores the first on a machine that has system policies.
        arguments = (f"--admin-policy={folder}", f"--policy={folder}")
        return await self._start_with_skills([folder], arguments)

    async def start_in_terminal(self, arguments: Sequence[str]) -> Process:
        return await self._start_with_skills([], arguments)

    async def _start_with_skills(self, ours: list[Path], arguments: Sequence[str]) -> Process:
        await self._furnish(sandboxed.furnishings)
        env = {}
        if skills := self.launch.site.skills:
            shown = self._furnishings.shown
            home = await asyncio.to_thread(gemini_home.build, self.launch, skills, shown)
            ours, env = [*ours, home], {GEMINI_FOLDER.variable: str(home)}
        return await self._start_with(ours, defaults=_DEFAULTS, env=env, arguments=arguments)

    async def prepare(self, session: AcpSession) -> None:
        await session.set_mode("default")
        place = self.launch.locate(GEMINI_FOLDER)
        self._records = TranscriptFiles(place, f"tmp/*/chats/*-{session.id[:8]}.jsonl")
        await self._new_usage()

    def close(self) -> None:
        if self._policy:
            self._policy.cleanup()

    async def announce_model(self, turn: Turn, model: str) -> None:
        if model.startswith("auto"):
            turn.model = model  # It chooses one for each request, which is checked when counted.
        else:
            await turn.use_model(model)

    async def judge(self, answer: AcpAnswer, call: AcpCall, asked: Json) -> Request | bool:
        call, site, tool = call.updated(asked), self.launch.site, _tool_of(asked)
        if tool.startswith(_HARMLESS) or _is_configured(answer.turn, asked):
            return True
        if tool == "enter_plan_mode":
            # Its own plan mode makes calls that we are not shown, so it plans in ours.
            answer.reasons.append(proposals.enter(answer.turn).reason or _PLAN_IN_REPLY)
            return False
        if tool == SHELL:
            if await asyncio.to_thread(self._theirs.denies, call.title):
                return False
            folder = _FOLDER.match(call.text)
            return to_run(call.title, folder[1] if folder else None, site, tool=tool)
        if tool == gemini_policy.SKILL and (
            file := await asyncio.to_thread(self._skills.note, call.title)
        ):
            return to_read([file], site, tool=tool)
        if tool == "read_file" and call.paths:
            return to_read(call.paths, site, tool=tool)
        if tool in ("grep_search", "glob", "list_directory"):
            added = None if self._theirs.has_more_folders else self._skills.folder
            places = _searched(tool, call.title, added)
            request = to_read(places, site, tool=tool, is_filtered=tool != "grep_search")
            return replace(request, body=call.title)
        if asked.get("kind") == "edit" and call.changes:
            changes = [await _as_made(answer.turn, tool, change) for change in call.changes]
            return await to_edit(answer.turn, call.paths, changes, tool=tool)
        return to_use(tool, call)

    def on_update(self, answer: AcpAnswer, update: Json, call: AcpCall | None) -> None:
        match update:
            case {"sessionUpdate": "agent_thought_chunk"} if retry := _RETRY.match(text_of(update)):
                # The model cannot write this, since each of its own thoughts begins with `**`.
                answer.retrying(retry[2].replace("_", " "), int(retry[1]))
            case {"sessionUpdate": "tool_call", "status": "in_progress"} if call:
                trusted = (f"mcp_{server}_" for server in self._theirs.trusted_servers)
                if not _tool_of(update).startswith((*_HARMLESS, *trusted)):
                    answer.fail_unseen(call)

    async def count_usage(self, answer: AcpAnswer) -> None:
        used = await self._new_usage()
        for usage in used:
            answer.count(usage)
        if used:
            await answer.turn.use_model(used[-1].model)

    async def _new_usage(self) -> list[Usage]:
        used = []
        for record in await self._records.new_records() if self._records else ():
            match record:
                # It writes a message again whenever that changes.
                case {"id": name, "model": str(model), "tokens": dict(tokens)}:
                    if name not in self._counted:
                        self._counted.add(name)
                        fresh = tokens["input"] + tokens["tool"] - tokens["cached"]
                        output = tokens["output"] + tokens["thoughts"]
                        used.append(Usage(model, fresh, output, tokens["cached"]))
        return used


def _tool_of(call: Json) -> str:
    return str(call["toolCallId"]).partition("__")[0]


def _is_configured(turn: Turn, call: Json) -> bool:
    """Whether a call is for a server of bot.yaml, whose tool may have `__` in its own name."""
    name = str(call["toolCallId"])
    return any(turn.is_configured_tool(name[: end.start()]) for end in re.finditer("(?=__)", name))


def _searched(tool: str, title: str, added: str | None) -> list[str]:
    """The folders that a search may cover. Its title names one, after words of the model's.

    `added` holds all that Gemini's workspace has besides ours, if that is known.
    """
    if title.endswith(_EVERYWHERE):
        return [".", added or ".."]
    if tool == "list_directory":
        return [title]
    _, within, folder = title.rpartition(" within ")
    return [".", folder] if within and folder != "./" else ["."]


async def _as_made(turn: Turn, tool: str, change: FileEdit) -> FileEdit:
    """The change as Gemini makes it: it keeps a file's CRLF, though its request has none."""
    present = (await diffs.snapshot(turn, change.path)).text
    new = with_line_ends(change.new, like=present) if "\r\n" in present else change.new
    return FileEdit(change.path, None if present or tool == "write_file" else change.old, new)
