"""Digests of lines, by which a turn's work is known again after a squash or a rebase.

A digest covers the file's name without its folder, and the line without the blanks around it.
"""

import codecs
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from bot.link.messages import Written

MAX_LINES = 4000
"""The most lines of one turn that are kept."""
PATCH = (
    *("--no-ext-diff", "--no-textconv", "--no-color", "--no-renames", "--patch", "--unified=1"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)
"""The options for a patch that `changes_in` can read."""


@dataclass(frozen=True, slots=True)
class Line:
    file: str
    text: str
    above: str = ""
    is_removed: bool = False

    @property
    def digest(self) -> int:
        return self._digest(self.text)

    @property
    def digest_in_context(self) -> int:
        return self._digest(self.above, self.text)

    def _digest(self, *texts: str) -> int:
        parts = PurePosixPath(self.file).name, *(text.strip() for text in texts)
        return zlib.crc32(os.fsencode("\n".join(parts)))


def changes_in(patch: str) -> Iterator[Line]:
    """The lines that a patch adds and removes."""
    file, above, is_in_hunk = "", "", False
    for row in patch.split("\n"):
        mark, text = row[:1], row[1:]
        if row.startswith(("diff --git ", "@@")):
            above, is_in_hunk = "", mark == "@"
        elif not is_in_hunk:
            if row.startswith(("--- ", "+++ ")) and row[4:] != os.devnull:
                file = unquoted(row[4:].removesuffix("\t"))[2:]
        elif mark == "-":
            yield Line(file, text, is_removed=True)
        elif mark != "\\":
            if mark == "+":
                yield Line(file, text, above)
            above = text


def written_in(patch: str, *, is_whole: bool = True) -> Written:
    """Sum up a turn's patch. Small files come first, as a huge one is usually generated."""
    by_file: dict[str, list[Line]] = {}
    for line in changes_in(patch):
        if not line.is_removed:
            by_file.setdefault(line.file, []).append(line)
    added = [line for lines in sorted(by_file.values(), key=len) for line in lines]
    digests = {it for line in added[:MAX_LINES] for it in (line.digest, line.digest_in_context)}
    packed = struct.pack(f">{len(digests)}I", *sorted(digests))
    return Written(packed, is_whole and len(added) <= MAX_LINES)


def unquoted(name: str) -> str:
    """A file's name, which git writes as a string of C if it has unusual characters."""
    if not name.startswith('"'):
        return name
    return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
