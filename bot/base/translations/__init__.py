"""Everything the bot itself says, from a catalogue for each language."""

import re
import string
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from connectors.card import MAX_LINE, Note
from connectors.markdown import literal
from connectors.model import Person

Language = Literal["en", "zh"]

# The slash before a command's name or a blank for one. A path has more after its first word.
_SLASH = re.compile(r"(?<![\w/.~}\]<-])/(?=\{|[a-z][\w:-]*+(?!/|\.\w))", re.ASCII)


class Markdown(str):
    """Text that is Markdown already, and is not escaped when it fills a placeholder."""


@cache
def catalogue(language: Language) -> dict[str, str]:
    """A language is a folder with a file for each topic. Any file may add to any section."""
    return {
        f"{name}.{key}": text
        for topic in (files(__name__) / language).iterdir()
        if topic.name.endswith(".toml")
        for name, section in tomllib.loads(topic.read_text("utf-8")).items()
        for key, text in section.items()
    }


@cache
def aliases(language: Language) -> dict[str, list[str]]:
    """The other names that commands have in a language, by each command's own name."""
    return {
        key.removeprefix("alias."): names.split()
        for key, names in catalogue(language).items()
        if key.startswith("alias.")
    }


def spell(text: str, prefix: str) -> str:
    """Write the commands in a text of our own with another prefix. Never give it anyone else's."""
    return text if prefix == "/" else _SLASH.sub(prefix, text)


class _Formatter(string.Formatter):
    """Fills an entry's blanks. One written as `{name:command}` holds commands, and is respelled."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix

    def format_field(self, value: Any, format_spec: str) -> Any:
        if format_spec == "command":
            return spell(str(value), self._prefix)
        return super().format_field(value, format_spec)


def one_line(text: str, limit: int = MAX_LINE) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def code(text: str) -> Markdown:
    return Markdown(f"`{one_line(text).replace('`', 'ˋ')}`")


def bullets(lines: Iterable[str]) -> Markdown:
    return Markdown("\n".join(f"- {line}" for line in lines))


class Translator:
    """Speaks one language, and writes each `/command` with the prefix that a platform needs."""

    def __init__(self, language: Language, prefix: str = "/") -> None:
        self.language = language
        self.prefix = prefix
        self.catalogue = catalogue(language)
        self._formatter = _Formatter(prefix)

    def entry(self, key: str) -> str:
        """An entry with its blanks still in it."""
        return spell(self.catalogue[key], self.prefix)

    def command(self, text: str) -> Markdown:
        """A command as it is typed here, given without its prefix."""
        return code(self.prefix + text)

    def plain(self, key: str, /, **values: Any) -> str:
        """Translate to plain text, for a label, a footer or another entry's placeholder."""
        return self._formatter.vformat(self.entry(key), (), values).replace("`", "")

    def markdown(self, key: str, /, **values: Any) -> Markdown:
        safe = {
            name: literal(value) if type(value) is str else value for name, value in values.items()
        }
        return Markdown(self._formatter.vformat(self.entry(key), (), safe))

    def note(self, key: str, /, **values: Any) -> Note:
        """Translate to a note, where each `Person` is a mention and long values are cut."""
        template = self.entry(key).replace("`", "")
        texts = sum(isinstance(value, str) for value in values.values())
        room = (MAX_LINE - len(template)) // max(texts, 1)
        parts: list[str | Person] = []
        for text, name, spec, _ in self._formatter.parse(template):
            value = values[name] if name else ""
            if not isinstance(value, Person):
                value = one_line(self._formatter.format_field(str(value), spec or ""), room)
            parts += text, value
        return tuple(part for part in parts if part)

    def duration(self, seconds: float) -> str:
        """Format a length of time in its two largest units."""
        left = round(seconds)
        parts: list[str] = []
        for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60), ("seconds", 1)):
            count, left = divmod(left, size)
            if count or parts:
                parts.append(self.plain(f"unit.{unit}", count=count) if count else "")
        return " ".join(parts[:2]).strip() or self.plain("unit.seconds", count=f"{seconds:.1f}")

    def spend(self, tokens: int, cost: float | None, is_estimate: bool = False) -> list[str]:
        count = f"{tokens / 1000:,.1f}k" if tokens >= 1000 else str(tokens)
        parts = [self.plain("unit.tokens", count=count)] if tokens else []
        return parts if cost is None else [*parts, self.cost(cost, is_estimate)]

    def cost(self, dollars: float, is_estimate: bool) -> str:
        return self.plain("unit.estimate", cost=money(dollars)) if is_estimate else money(dollars)


def money(dollars: float) -> str:
    if 0 < dollars < 0.0005:
        return "<$0.001"
    return f"${dollars:.3f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"
