"""Turns what a program writes for a terminal into the text that a terminal would be left with.

Remove the codes before masking, since `grep --color` puts them in the middle of a secret.
"""

import re

MAX_LINE = 4096
"""Characters of an unfinished line that the program can still write over."""

_STRING = r"\x1b[]PX^_][^\x07\x1b\n]*+"
_SEQUENCE = r"\x1b\[[0-?]*+[ -/]*+"
_CODE = re.compile(
    rf"{_STRING}(?:\x07|\x1b\\)? | {_SEQUENCE}[@-~]? | \x1b[ -/]*+[0-~]? | [\x07\x0e\x0f]",
    re.VERBOSE,
)
_TO_LINE_START = re.compile(r"\x1b\[[01]?G")
_ERASES_LINE = re.compile(r"\x1b\[2K|\r\x1b\[0?[KJ]")
_UNFINISHED = re.compile(rf"\r?(?:{_STRING}\x1b?|{_SEQUENCE}|\x1b[ -/]*+)?\Z")


def without_codes(text: str) -> str:
    """Remove colours, cursor moves, titles and the targets of links. No other text is lost."""
    return _CODE.sub("", text)


def plain(text: str) -> str:
    """Remove the codes, and keep only the last state of a line that was written over."""
    if not any(character in text for character in "\x1b\r\b\x07\x0e\x0f"):
        return text
    # Something is left in an erased line, so that it counts as the last state.
    text = _ERASES_LINE.sub("\r \b", _TO_LINE_START.sub("\r", text))
    return "\n".join(map(_last_state, without_codes(text).split("\n")))


def _last_state(line: str) -> str:
    first, *after_backspaces = line.rstrip("\r").rpartition("\r")[2].split("\b")
    if not after_backspaces:
        return first
    kept = list(first)
    for piece in after_backspaces:
        kept[-1:] = piece
    return "".join(kept)


class TerminalDecoder:
    """Does what `plain` does, for output that comes in pieces which may end inside a code."""

    def __init__(self) -> None:
        self._line = ""

    @property
    def unfinished(self) -> str:
        """The last line as it now reads. Later output may change it."""
        return plain(self._line)

    def feed(self, text: str) -> str:
        """Take the next piece, and return the text that can no longer change."""
        lines, newline, self._line = (self._line + text).rpartition("\n")
        finished = plain(lines + newline)
        if len(self._line) > MAX_LINE and (code := _UNFINISHED.search(self._line)):
            shown = plain(self._line[: code.start()])
            if len(shown) > MAX_LINE // 2:
                finished, shown = finished + shown, ""
            # Of a code that holds a whole image, only the start and the end matter.
            self._line = shown + code[0][:64] + code[0][64:][-1:]
        return finished
