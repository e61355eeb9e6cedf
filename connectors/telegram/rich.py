"""Styled text as Telegram takes it: the letters, and entities beside them. As there is no markup,
nothing that anyone writes can become any."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from connectors.telegram.api import Json

MAX_TEXT = 4096
MAX_ENTITIES = 100

_USERNAME = re.compile(r"(?<![A-Za-z0-9_])@(?=[A-Za-z0-9_])")
_WORD_JOINER = "\u2060"


@dataclass(frozen=True, slots=True)
class Mark:
    type: str
    value: str = ""
    """A link's address, a code block's language, or the id of a mentioned person."""


BOLD, ITALIC, CODE, QUOTE = Mark("bold"), Mark("italic"), Mark("code"), Mark("blockquote")


@dataclass(frozen=True, slots=True)
class Run:
    text: str
    marks: tuple[Mark, ...] = ()
    """The outermost first."""


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def measure(text: str) -> int:
    """Count a text's UTF-16 units, with room for what `flatten` may add."""
    return units(text) + text.count("@")


def pre(text: str, language: str = "") -> Run:
    return Run(text, (Mark("pre", language if re.fullmatch(r"[\w+#-]{1,32}", language) else ""),))


def flatten(runs: Iterable[Run]) -> tuple[str, list[Json]]:
    text, at = "", 0
    entities: list[Json] = []
    opened: list[tuple[Mark, Json]] = []
    for run in runs:
        if not run.text:
            continue
        while tuple(mark for mark, _ in opened) != run.marks[: len(opened)]:
            opened.pop()
        for mark in run.marks[len(opened) :]:
            entities.append({"type": mark.type, "offset": at, "length": 0, **fields_of(mark)})
            opened.append((mark, entities[-1]))
        letters = _letters(run, after=text[-1:])
        for _, entity in opened:
            entity["length"] += units(letters)
        text, at = text + letters, at + units(letters)
    return text, entities


def _letters(run: Run, *, after: str) -> str:
    # Telegram finds an @username in any text but code, and notifies its owner.
    if any(mark.type in ("code", "pre") for mark in run.marks):
        return run.text
    return (_WORD_JOINER if after == "@" else "") + _USERNAME.sub(f"@{_WORD_JOINER}", run.text)


def fields_of(mark: Mark) -> Json:
    match mark.type:
        case "text_link":
            return {"url": mark.value}
        case "text_mention":
            return {"user": {"id": int(mark.value), "is_bot": False, "first_name": ""}}
    return {"language": mark.value} if mark.value else {}
