"""A request to edit files, which shows what would change and nothing that must stay unseen."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from bot.host.drivers import diffs
from bot.host.drivers.base import Decision, Request, Turn


@dataclass(frozen=True, slots=True)
class FileEdit:
    path: str
    old: str | None
    """None if the whole file is written, whatever it holds."""
    new: str


async def to_edit(
    turn: Turn, paths: Sequence[str], changes: Sequence[FileEdit], *, tool: str, otherwise: str = ""
) -> Request:
    """Make a request to edit files. `otherwise` is shown if the changes are not known."""
    patches = [await _patch(turn, change) for change in changes]
    return Request(
        kind="edit",
        subjects=tuple(paths),
        title=f"Edit {', '.join(turn.site.shown(path) for path in paths)}",
        body="\n".join(patches) or otherwise,
        language="diff" if patches else "",
        tool=tool,
    )


async def ask(turn: Turn, request: Request) -> Decision:
    """Like `turn.ask`, but an edit is refused if one of its files changed while it waited."""
    before = await diffs.snapshots(turn, request.subjects if request.kind == "edit" else ())
    return await diffs.unless_changed(turn, before, await turn.ask(request))


def with_line_ends(text: str, *, like: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n" if "\r\n" in like else "\n")


async def _patch(turn: Turn, change: FileEdit) -> str:
    if change.old is None:
        return await diffs.for_write(turn, change.path, change.new)
    shown = turn.site.shown(change.path)
    patch = await asyncio.to_thread(diffs.unified, shown, change.old, change.new)
    if turn.site.relative(change.path) and await turn.may_read(change.path):
        return patch
    lines = patch.split("\n")
    note = "\\ This file exists, and its content may not be shown here. Only new lines are shown."
    return "\n".join((*lines[:2], note, *(line for line in lines[2:] if line[0] not in " -")))
