"""Reads FILE:LINE as people paste it."""

import re
from typing import NamedTuple
from urllib.parse import unquote

MAX_LENGTH = 2000

_FULL_WIDTH = str.maketrans("：＃０１２３４５６７８９", ":#0123456789")
_WRAPPING = " \t\n`'\"“”‘’「」<>"
# A platform takes a name such as app.py for a site, and makes a link of it.
_AUTO_LINK = re.compile(
    r"\[([^\[\]]+)\]\(https?://[^\s)]+\)|<https?://[^\s|>]+\|([^>]+)>|(\S+) \(https?://[^\s)]+\)"
)
_ON_FORGE = re.compile(r"https?://\S+?/(?:blob|blame|src/(?:branch|commit|tag))/[^/]+/")
_FORMS = (
    re.compile(r"File \"(?P<file>.+)\", line (?P<line>\d+)(?:, in .*)?"),
    re.compile(r"(?P<file>.+?)(?:\?\S*)?#L(?P<line>\d+)(?:C\d+)?(?:-L?\d+(?:C\d+)?)?"),
    re.compile(r"(?P<file>.+?)`? ?: ?L?(?P<line>\d+)(?:[:-]\d+)?(?::.*)?", re.DOTALL),
    re.compile(r"(?P<file>.+?)\((?P<line>\d+)(?:, ?\d+)?\)"),
    re.compile(r"(?P<file>.+?)`? (?:line )?(?P<line>\d+)"),
)


class Location(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


def parse(text: str) -> Location | None:
    """None unless the text names a file and a line. Of a range, the first line counts."""
    if len(text) > MAX_LENGTH:
        return None
    text = _AUTO_LINK.sub(lambda link: link[link.lastindex or 0], text).translate(_FULL_WIDTH)
    text = text.strip(_WRAPPING).rstrip(f".,;?。，？{_WRAPPING}")
    if address := _ON_FORGE.match(text):
        text = unquote(text[address.end() :])
    if not (found := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return None
    file = found["file"].strip(_WRAPPING).removeprefix("http://").removeprefix("./")
    line = int(found["line"]) if len(found["line"]) < 10 else 0
    return Location(file, line) if file and file.isprintable() and line else None
