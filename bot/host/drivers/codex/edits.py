"""A patch, as a request for permission."""

import asyncio
import os
from pathlib import Path

from bot.host.drivers import diffs
from bot.host.drivers.base import Request, Turn
from bot.host.drivers.codex import patches
from bot.host.drivers.codex.patches import PatchEntry


def whole_path(folder: str, path: str) -> str:
    """Make a path absolute as Codex does, taking off `..` before it follows any link."""
    return os.path.normpath(Path(folder, path))


def changes_of(patch: str, folder: str) -> list[PatchEntry]:
    changes = patches.parse(patch)
    for change in changes:
        change.path = whole_path(folder, change.path)
        if change.moved_to:
            change.moved_to = whole_path(folder, change.moved_to)
    return changes


def paths(changes: list[PatchEntry]) -> tuple[str, ...]:
    named = (path for change in changes for path in (change.path, change.moved_to) if path)
    return tuple(dict.fromkeys(named))


def title(turn: Turn, changes: list[PatchEntry]) -> str:
    return "Edit " + ", ".join(turn.site.shown(path) for path in paths(changes))


async def request(
    turn: Turn,
    changes: list[PatchEntry],
    before: dict[str, diffs.Snapshot],
    *,
    leaves_sandbox: bool,
) -> Request:
    """Make the request for a patch. Raises `PatchError` if the patch does not fit."""
    return Request(
        kind="edit",
        subjects=paths(changes),
        title=title(turn, changes)[:300],
        body=await asyncio.to_thread(_body, turn, changes, dict(before)),
        language="diff",
        leaves_sandbox=leaves_sandbox,
        tool="apply_patch",
    )


def _body(turn: Turn, changes: list[PatchEntry], files: dict[str, diffs.Snapshot]) -> str:
    """Show a patch as a diff. `files` is updated, as a change may build on an earlier one."""
    parts = []
    for change in changes:
        target = change.moved_to or change.path
        source, shown = (turn.site.shown(path) for path in (change.path, target))
        before, replaced = files[change.path], files[target]
        files[change.path] = diffs.Snapshot()
        if change.action == "Add":
            files[target] = diffs.Snapshot(patches.added(change))
            parts.append(diffs.compare(shown, before, files[target].text))
            continue
        if change.action == "Delete":
            shown, lines = "/dev/null", _hunks(before.text, "")
        elif before.withheld:
            files[target], lines = before, change.lines
        else:
            files[target] = diffs.Snapshot(patches.updated(change, before.text))
            lines = _hunks(before.text, files[target].text)
        notes = [f"\\ {before.withheld}"] if before.withheld else []
        if target != change.path and (replaced.text or replaced.withheld):
            exists = replaced.withheld or "This file exists."
            notes.append(f"\\ {shown}: {exists} All of its content is replaced.")
        parts += [f"--- {source}", f"+++ {shown}", *notes, *lines]
    return "\n".join(parts)


def _hunks(old: str, new: str) -> list[str]:
    return diffs.unified("", old, new).split("\n")[2:]
