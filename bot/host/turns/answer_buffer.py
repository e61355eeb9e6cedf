"""An answer while it is being written. A look at its end costs the same however long it is."""

import re

from bot.base.terminal_codes import TerminalDecoder
from bot.link.messages import MAX_PREVIEW

MAX_ANSWER = 4_000_000

_FENCE = re.compile(r"\n {0,3}(?:`{3,}|~{3,})")


class AnswerBuffer:
    def __init__(self) -> None:
        self._passed: list[str] = []
        """What no look at the end needs again."""
        self._fences_passed = 0
        self._recent = ["\n"]
        """The rest. The added line break lets the first line be found like any other."""
        self._size = 0
        self._terminal = TerminalDecoder()
        """Holds the last line, which a program may yet write over."""
        self.needs_gap = False
        """Whether a new paragraph must start with an empty line."""

    def write(self, text: str) -> None:
        if self._size <= MAX_ANSWER:
            self.needs_gap = text != "\n\n"
            if finished := self._terminal.feed(text):
                self._recent.append(self._fitted(finished))
                self._size += len(finished)

    def whole(self) -> str:
        return "".join([*self._passed, *self._recent, self._fitted(self._terminal.unfinished)])[1:]

    def end(self, *, is_markdown: bool) -> str:
        """The answer's end, from a line's start if it can. A cut code block is opened again."""
        finished, unfinished = "".join(self._recent), self._fitted(self._terminal.unfinished)
        text = finished + unfinished
        if len(text) <= MAX_PREVIEW + 1 and not self._passed:
            return text[1:]
        start = max(len(text) - MAX_PREVIEW, 1)
        cut = text.find("\n", start, start + MAX_PREVIEW // 2) + 1 or start
        fences = self._fences_passed + len(_FENCE.findall(text, 0, cut))
        line = text.rfind("\n", max(start - MAX_PREVIEW, 0), start)
        self._pass(finished, min(start if line < 0 else line, len(finished) - 1))
        return ("…\n```\n" if is_markdown and fences % 2 else "…\n") + text[cut:]

    def _fitted(self, text: str) -> str:
        if (room := MAX_ANSWER - self._size) < 0:
            return ""
        return text if len(text) <= room else f"{text[:room]}\n\n[…]"

    def _pass(self, text: str, count: int) -> None:
        if count:
            self._passed.append(text[:count])
        self._fences_passed += len(_FENCE.findall(text, 0, count))
        self._recent = [text[count:]]
