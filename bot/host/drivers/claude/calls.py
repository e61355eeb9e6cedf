"""A tool call of Claude's, as a request that rules and people can judge, and as a step."""

import asyncio
import itertools
import json
import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.host.drivers import diffs
from bot.host.drivers.base import Json, Request, Site, Turn
from bot.host.drivers.claude import edits, skills
from bot.host.system.symlinks import real

_SUBJECTS = (
    "command",
    "file_path",
    "notebook_path",
    "pattern",
    "url",
    "query",
    "description",
    "skill",
)


@dataclass(frozen=True, slots=True)
class ClaudeCall:
    request: Request
    arguments: Json
    """The arguments that the call is to run with."""
    before: dict[str, diffs.Snapshot] = field(default_factory=dict)
    """The file that it edits, by its path."""


async def describe(turn: Turn, tool: str, arguments: Json, folder: str) -> ClaudeCall:
    """Describe a call as a request. `folder` is where Claude's shell is. Raises `Inexact`."""
    match tool, arguments:
        case "Bash" | "PowerShell" | "Monitor", {"command": str(command)}:
            request = Request(
                kind="run",
                subjects=(command,),
                title=tool,
                body=command,
                language="powershell" if tool == "PowerShell" else "bash",
                leaves_sandbox=bool(arguments.get("dangerouslyDisableSandbox")),
                tool=tool,
                folder=folder,
            )
            return ClaudeCall(request, arguments)
        case ("Edit" | "Write", {"file_path": path}) | ("NotebookEdit", {"notebook_path": path}):
            return await _edit(turn, tool, arguments, _absolute(path, folder))
        case ("Read", {"file_path": path}) | ("LSP", {"filePath": path}):
            return ClaudeCall(_read(turn, tool, _absolute(path, folder)), arguments)
        case "Grep", _:
            return await _grep(turn, arguments, _absolute(arguments.get("path") or ".", folder))
        case "Glob", {"pattern": str(pattern)}:
            fixed = itertools.takewhile(
                re.compile(r"[^*?[{]*").fullmatch, Path(pattern).parent.parts
            )
            start = _absolute(str(Path(*fixed)), _absolute(arguments.get("path") or ".", folder))
            return ClaudeCall(replace(_read(turn, tool, start), is_filtered=True), arguments)
        case "Skill", {"skill": str(name)} if file := skills.file_of(turn, name):
            return ClaudeCall(_read(turn, tool, file), arguments)
        case "ExitPlanMode", {"plan": str(plan)}:
            body, language = plan, "markdown"
        case _:
            body, language = json.dumps(arguments, indent=2, ensure_ascii=False), "json"
    request = Request(kind="tool", subjects=(tool,), title=tool, body=body, language=language)
    return ClaudeCall(request, arguments)


def step_title(tool: str, arguments: Json, site: Site) -> str:
    subject = next((str(arguments[key]) for key in _SUBJECTS if key in arguments), "")
    return f"{tool} {subject.replace(f'{site.folder}/', '')}".strip()


def step_output(result: Json) -> str:
    """The text of a tool's result. What is no text, such as a picture, is only named."""
    if isinstance(content := result.get("content") or "", list):
        return "\n".join(str(part.get("text", f"[{part.get('type')}]")) for part in content)
    return str(content)


def as_glob(path: str) -> str:
    """A pattern for this path, free of the spaces and commas at which Claude splits one."""
    return re.sub(r"[^\w./-]", lambda found: "?" if found[0].isascii() else "*", path)


def _absolute(path: str, folder: str) -> str:
    """A path as Claude reads it: trimmed, and with `..` taken off before a link is followed."""
    trimmed = re.sub(r"^[\s\ufeff]+|(?<![\s\ufeff])[\s\ufeff]+$", "", path)
    is_at_home = trimmed.partition("/")[0] == "~"
    return os.path.normpath(Path(trimmed).expanduser() if is_at_home else Path(folder, trimmed))


def _read(turn: Turn, tool: str, path: str) -> Request:
    shown = turn.site.shown(path)
    return Request(kind="read", subjects=(path,), title=f"{tool} {shown}", body=shown, tool=tool)


async def _edit(turn: Turn, tool: str, arguments: Json, path: str) -> ClaudeCall:
    before, shown = await diffs.snapshot(turn, path), turn.site.shown(path)
    body = await asyncio.to_thread(edits.diff, tool, arguments, shown, before)
    title = f"{tool} {shown}"
    request = Request(
        kind="edit", subjects=(path,), title=title, body=body, language="diff", tool=tool
    )
    return ClaudeCall(request, arguments, {path: before})


async def _grep(turn: Turn, arguments: Json, path: str) -> ClaudeCall:
    """Exclude unreadable files from a search. The last glob that fits wins, from its folder."""
    request, top, start = _read(turn, "Grep", path), real(turn.site.folder), real(Path(path))
    barred = [top / name for name in await turn.unreadable(str(start))]
    if not all(start in file.parents for file in barred):
        return ClaudeCall(request, arguments)
    if barred:
        left_out = (f"!/{as_glob(str(file.relative_to(start)))}" for file in barred)
        arguments = {**arguments, "glob": " ".join((arguments.get("glob") or "", *left_out))}
    return ClaudeCall(replace(request, is_filtered=True), arguments)
