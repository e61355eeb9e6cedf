"""Finds a line in a diff. GitLab's comments have no hunk, and name a line on both sides."""

import re
from dataclasses import dataclass
from typing import Any

from bot.features.pull_requests.forges.http import Api

_HEADER = re.compile(r"@@ -(\d+)\S* \+(\d+)")


@dataclass(frozen=True, slots=True)
class Line:
    old_path: str
    old: int | None
    """None for a line that was added."""
    hunk: str
    """The hunk from its header down to this line."""


async def between(api: Api, project: str, base: str, head: str) -> dict[str, Any]:
    """The changed files, by their new paths."""
    compared = await api.get(f"{project}/repository/compare", {"from": base, "to": head})
    return {file["new_path"]: file for file in compared.get("diffs") or ()}


def find_line(file: Any, *, new: int | None, old: int | None = None) -> Line | None:
    """The line with this number in the new version, or else in the old one."""
    hunk: list[str] = []
    at_old = at_new = 0
    for text in ((file or {}).get("diff") or "").split("\n"):
        if header := _HEADER.match(text):
            hunk, at_old, at_new = [text], int(header[1]) - 1, int(header[2]) - 1
        elif hunk and text.startswith((" ", "+", "-")):
            hunk.append(text)
            is_old, is_new = text[0] != "+", text[0] != "-"
            at_old, at_new = at_old + is_old, at_new + is_new
            if (is_new and at_new == new) if new else (is_old and at_old == old):
                return Line(file["old_path"], at_old if is_old else None, "\n".join(hunk))
    return None
