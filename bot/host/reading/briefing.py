"""What a confined agent is told of its workspace, since it loads nothing from there by itself."""

import asyncio
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from bot.host.permissions.read_scope import ReadScope
from bot.host.reading import commands, gate
from bot.host.system.symlinks import real
from bot.host.turns.turn import Turn
from bot.link.messages import AgentSpec

FILES = "CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"
MAX_BYTES = 64_000
"""Of all the files together, since one argument of a program may have 128 KiB."""
MAX_FILES = 50
MAX_DEPTH = 5
MAX_FILE = 2**22

_READING = f"\n\nIn this turn you may only read the workspace. {commands.USAGE}"
_PREFACE = (
    "The repository's own instructions follow. "
    "A folder may have a CLAUDE.md or AGENTS.md of its own: read that before you explain its code."
)
_SUBFOLDER = (
    "The workspace lies in a git repository that your sandbox does not show, so if you are asked "
    "to use its history, commit or push, say that this session cannot, and that an owner can run "
    "`crewline doctor` to see whether a new one could."
)
_NO_FIRST_COMMIT = (
    "The workspace's .git is read-only in your sandbox, so if you are asked to commit, say that "
    "an owner must make the first commit, after which each new session gets a clone to commit in."
)
_NESTED = (
    "The user's repositories inside the workspace have a read-only .git in your sandbox, so if you "
    "are asked to commit in one, say that an owner must first make it a workspace in bot.yaml."
)
_CUT = "\n[The rest is left out. Read the file for it.]"
_CODE = re.compile(r"^ *```.*?(^ *```|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@([\w./-]*\w)")


async def brief(turn: Turn) -> AgentSpec:
    """Tell a confined turn its limits, and return its agent with the repository's instructions."""
    start = turn.start
    # A conversation keeps its instructions when its mode changes, so this goes in the prompt.
    if start.permissions == "read" and turn.prompt and not start.is_command:
        turn.prompt += _READING
    told = [_git_limits(turn)]
    if gate.is_confined(start) and any((turn.site.folder / f).exists() for f in FILES):
        told.append(await asyncio.to_thread(_notes, await turn.read_scope()))
    if not any(told):
        return start.agent
    instructions = "\n\n".join(filter(None, (start.agent.instructions, *told)))
    return replace(start.agent, instructions=instructions)


def _git_limits(turn: Turn) -> str:
    """Why git fails in a sandbox that has the workspace's own folder, and the remedy."""
    sandbox, folder = turn.site.sandbox, real(turn.site.folder)
    if not sandbox or turn.start.workspace.has_clone is not False:
        return ""
    read_only = [path for path in map(Path, sandbox.mounts) if path.name == ".git"]
    if folder / ".git" in read_only:
        return _NO_FIRST_COMMIT
    if any(path.is_relative_to(folder) for path in read_only):
        return _NESTED
    return _SUBFOLDER if any(os.path.lexists(above / ".git") for above in folder.parents) else ""


def _notes(scope: ReadScope) -> str:
    parts, room = [], MAX_BYTES
    for path, data in _files(scope, [*map(Path, FILES)], set(), MAX_DEPTH):
        text = data[:room].decode(errors="ignore").replace("\0", "")
        parts.append(f'<file path="{path}">\n{text}{_CUT if len(data) > room else ""}\n</file>')
        room = max(0, room - len(data))
    return "\n\n".join((_PREFACE, *parts)) if parts else ""


def _files(
    scope: ReadScope, paths: list[Path], seen: set[Path], depth: int
) -> Iterator[tuple[Path, bytes]]:
    """The files that the turn may read, each followed by those that it imports with `@path`."""
    for path in paths:
        try:
            inside = scope.site.relative(str(path))
            if not inside or inside in seen or len(seen) == MAX_FILES or scope.objection(path):
                continue
            data = scope.site.read(str(inside), limit=MAX_FILE)
        except OSError:
            continue
        seen.add(inside)
        yield inside, data
        prose = _CODE.sub("", data[:MAX_BYTES].decode(errors="ignore"))
        imported = [inside.parent / name for name in _IMPORT.findall(prose)] if depth else []
        yield from _files(scope, imported, seen, depth - 1)
