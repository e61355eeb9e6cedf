"""An answer while it is being written. A look at its end costs the same however long it is."""

import re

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
        self.needs_gap = False
        """Whether a new paragraph must start with an empty line."""

    def write(self, text: str) -> None:
        if (room := MAX_ANSWER - self._size) >= 0:
            self._recent.append(text if len(text) <= room else f"{text[:room]}\n\n[…]")
            self._size += len(text)
            self.needs_gap = text != "\n\n"

    def whole(self) -> str:
        return "".join(self._passed + self._recent)[1:]

    def end(self, *, is_markdown: bool) -> str:
        """The answer's end, from a line's start if it can. A cut code block is opened again."""
        if self._size <= MAX_PREVIEW:
            return self.whole()
        text = "".join(self._recent)
        start = len(text) - MAX_PREVIEW
        cut = text.find("\n", start, start + MAX_PREVIEW // 2) + 1 or start
        fences = self._fences_passed + len(_FENCE.findall(text, 0, cut))
        line = text.rfind("\n", max(start - MAX_PREVIEW, 0), start)
        self._pass(text, start if line < 0 else line)
        return ("…\n```\n" if is_markdown and fences % 2 else "…\n") + text[cut:]

    def _pass(self, text: str, count: int) -> None:
        self._passed.append(text[:count])
        self._fences_passed += len(_FENCE.findall(text, 0, count))
        self._recent = [text[count:]]
