"""Reads a patch in Codex's format, and works out what it will make of a file.

Codex shows its own diff only once a patch may be applied, which is too late to ask about it.
"""

import re
from dataclasses import dataclass, field

_HEREDOC = re.compile(
    r"(?:cd (?P<folder>\w[\w./-]*|/[\w./-]*) && )?apply_patch <<(?P<quote>['\"]?)(?P<end>\w+)"
    r"(?P=quote)\n(?P<patch>\*\*\* Begin Patch\n.*\n\*\*\* End Patch)\n(?P=end)\n?",
    re.DOTALL | re.ASCII,
)
_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File: (.+)")
_MOVE = "*** Move to: "
_AT_END = "*** End of File"
_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n)|([^\r\n]+)")
_AS_ASCII = str.maketrans(
    dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")
    | dict.fromkeys(range(0x2018, 0x201C), "'")
    | dict.fromkeys(range(0x201C, 0x2020), '"')
    | dict.fromkeys([0xA0, *range(0x2002, 0x200B), 0x202F, 0x205F, 0x3000], " ")
)
_NORMALISERS = (str, str.rstrip, str.strip, lambda line: line.strip().translate(_AS_ASCII))
"""Codex takes the first place that fits, under the strictest of these that finds any."""


class PatchError(ValueError):
    """A patch cannot be applied. The text is for the model."""


@dataclass(slots=True)
class PatchEntry:
    action: str
    """Add, Delete or Update."""
    path: str
    moved_to: str = ""
    lines: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _Hunk:
    anchor: str | None = None
    lines: list[str] = field(default_factory=list)
    is_at_end: bool = False


def in_command(command: str) -> tuple[str, str] | None:
    """The folder and the patch of a shell command that can do nothing but apply that patch."""
    if not (found := _HEREDOC.fullmatch(command)):
        return None
    is_expanded = not found["quote"] and re.search(r"[$`\\]", found["patch"])
    if is_expanded or found["end"] in found["patch"].split("\n"):
        return None
    return found["folder"] or ".", found["patch"]


def parse(patch: str) -> list[PatchEntry]:
    lines = re.split(r"\r?\n", patch.strip())
    if (lines[0].strip(), lines[-1].strip()) != ("*** Begin Patch", "*** End Patch"):
        raise PatchError("A patch must start with '*** Begin Patch' and end with '*** End Patch'.")
    changes: list[PatchEntry] = []
    for line in lines[1:-1]:
        last = changes[-1] if changes else PatchEntry("", "")
        # In an update, a line that starts with a space is context, whatever follows.
        marker = line.rstrip() if last.action == "Update" else line.strip()
        if header := _HEADER.fullmatch(marker):
            changes.append(PatchEntry(header[1], header[2]))
        elif last.action == "Update" and marker.startswith(_MOVE) and not last.lines:
            last.moved_to = marker.removeprefix(_MOVE)
        elif last.action == "Update" or (last.action == "Add" and line.startswith("+")):
            last.lines.append(line)
        else:
            raise PatchError(f"This line is not valid here in a patch: {line!r}")
    if not changes:
        raise PatchError("The patch changes no file.")
    return changes


def added(change: PatchEntry) -> str:
    return "".join(f"{line[1:]}\n" for line in change.lines)


def updated(change: PatchEntry, text: str) -> str:
    """Apply a change. Lines that stay keep their ends, and new ones get the first line's."""
    found = _LINE.findall(text)
    usual = next((end for _, end, _ in found if end), "\n")
    old = [line or last for line, _, last in found]
    new = [f"{line or last}{end or usual}" for line, end, last in found]
    inserted: dict[int, str] = {}
    start = 0
    for hunk in _hunks(change):
        if hunk.anchor is not None:
            start = _find(change, old, [hunk.anchor], start) + 1
        at, lines = _place(change, old, hunk, start)
        for line in lines:
            if line[0] == "+":
                inserted[at] = f"{inserted.get(at, '')}{line[1:]}{usual}"
                continue
            if line[0] == "-":
                new[at] = ""
            start = at = at + 1
    return "".join(inserted.get(number, "") + line for number, line in enumerate([*new, ""]))


def _hunks(change: PatchEntry) -> list[_Hunk]:
    hunks = [_Hunk()]
    for line in change.lines:
        marker = line.rstrip()
        if marker == "@@" or marker.startswith("@@ "):
            hunks.append(_Hunk(marker[3:] or None))
        elif marker == _AT_END:
            hunks[-1].is_at_end = True
        elif line[:1] not in " +-":
            raise PatchError(f"This line is not valid here in a patch: {line!r}")
        elif marker or not hunks[-1].is_at_end:
            hunks[-1].lines.append(line or " ")
    hunks = [hunk for hunk in hunks if hunk.lines]
    if any(all(line[0] == "+" for line in hunk.lines) for hunk in hunks[:-1]):
        raise PatchError("A hunk without context adds to the end of the file, so put it last.")
    return hunks


def _place(change: PatchEntry, old: list[str], hunk: _Hunk, start: int) -> tuple[int, list[str]]:
    """Where a hunk applies, and its lines that do."""
    wanted = [line[1:] for line in hunk.lines if line[0] != "+"]
    if not wanted:
        return len(old), hunk.lines
    try:
        return _find(change, old, wanted, start, is_at_end=hunk.is_at_end), hunk.lines
    except PatchError:
        if hunk.lines[-1] != " " or len(wanted) == 1:
            raise
    # An empty last line is often only the gap before what follows in the patch.
    return _find(change, old, wanted[:-1], start, is_at_end=hunk.is_at_end), hunk.lines[:-1]


def _find(
    change: PatchEntry, old: list[str], wanted: list[str], start: int, *, is_at_end: bool = False
) -> int:
    last = len(old) - len(wanted)
    for normalise in _NORMALISERS:
        have, want = [*map(normalise, old)], [*map(normalise, wanted)]
        for at in range(max(start, last) if is_at_end else start, last + 1):
            if have[at : at + len(want)] == want:
                return at
    raise PatchError("\n".join((f"These lines were not found in {change.path}:", *wanted)))
