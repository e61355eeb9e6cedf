"""What differs between two readings of a source."""

import difflib
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from bot.features.skills.reading import Problem, Reading
from bot.link.skills import SkillFile

MAX_COMPARED = 3000
"""Lines. A longer file takes too long to compare, and is shown whole."""


@dataclass(frozen=True, slots=True)
class Changes:
    added: list[str]
    changed: list[str]
    removed: list[str]
    problems: list[Problem]
    """Those that are new."""
    patch: str


def between(old: Reading, new: Reading) -> Changes:
    """Blocks."""
    before, after = ({skill.name: skill for skill in it.skills} for it in (old, new))
    was, now = (
        {f"{skill.name}/{file.path}": file for skill in it.skills for file in skill.files}
        for it in (old, new)
    )
    paths = (path for path in sorted(was.keys() | now.keys()) if was.get(path) != now.get(path))
    lines = (line for path in paths for line in _diff(path, was.get(path), now.get(path)))
    return Changes(
        added=sorted(after.keys() - before.keys()),
        changed=[name for name in after if before.get(name, after[name]) != after[name]],
        removed=sorted(before.keys() - after.keys()),
        problems=[problem for problem in new.problems if problem not in old.problems],
        patch="\n".join(map(_visible, lines)),
    )


def _diff(path: str, old: SkillFile | None, new: SkillFile | None) -> Iterator[str]:
    yield f"--- a/{path}" if old else "--- /dev/null"
    yield f"+++ b/{path}" if new else "+++ /dev/null"
    if new and new.is_executable != bool(old and old.is_executable):
        yield f"new mode {'100755' if new.is_executable else '100644'}"
    before, after = _lines(old), _lines(new)
    if before is None or after is None:
        sizes = (len(file.content) if file else 0 for file in (old, new))
        yield "Binary file: {} bytes before, {} bytes after".format(*sizes)
    elif max(len(before), len(after)) > MAX_COMPARED:
        yield f"@@ -1,{len(before)} +1,{len(after)} @@"
        yield from (*(f"-{line}" for line in before), *(f"+{line}" for line in after))
    else:
        yield from [*difflib.unified_diff(before, after, lineterm="")][2:]


def _lines(file: SkillFile | None) -> list[str] | None:
    """None for a binary file. One stray byte must not hide a script, so it takes a NUL too."""
    content = file.content if file else b""
    text = content.decode(errors="replace")
    if "\0" in text and text.count("\ufffd") + text.count("\0") > len(text) / 10:
        return None
    return text.removesuffix("\n").split("\n") if text else []


def _visible(line: str) -> str:
    """Spell out the characters that an agent reads and a person does not see."""
    if (line := line.removesuffix("\r")).isprintable():
        return line
    return "".join(
        f"<U+{ord(it):04X}>" if unicodedata.category(it)[0] == "C" and it != "\t" else it
        for it in line
    )
