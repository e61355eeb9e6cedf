"""Parses typed text into a command's name and its handler's arguments."""

import re
from collections.abc import Sequence
from typing import Any

from bot.base.parameters import Parameter, Rest, Text
from bot.base.translations import aliases
from bot.config.fields import is_person_id
from connectors.model import Person

__all__ = [
    "BadArguments",
    "Rest",
    "Text",
    "bind",
    "canonical",
    "leading_name",
    "recognise",
    "split_command",
    "take_person",
]

_TYPED = re.compile(r"\s*[/!／！](\w[\w-]*(?:[:.][\w-]+)*)(?:\s+(.*))?", re.DOTALL)
_RUN_TOGETHER = re.compile(r"\s*[/!／！]([a-z][\w-]*)[^\x00-\x7f]", re.ASCII | re.IGNORECASE)
_NAME = re.compile(r"[a-z][\w:-]*", re.ASCII)
_AUTOCORRECT = str.maketrans({"“": '"', "”": '"', "‘": "'", "’": "'", "—": "--", "–": "--"})
_ID = re.compile(
    r"(?:(?=[A-Z]+\d)[A-Z\d]{8,}|[a-z]{2}_\w{5,}|\d{5,}|@?[\w.-]+:(?=\S*[A-Za-z])[\w.:-]+)(?!\S)",
    re.ASCII,
)
_WORD = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|(\S+))(?:\s+|$)""")
_NUMBERS = {
    "whole": re.compile(r"[-+]?\d{1,18}"),
    "number": re.compile(r"[-+]?(\d{1,18}(\.\d*)?|\.\d+)"),
}


class BadArguments(Exception):
    """The arguments do not fit the command, so the caller is shown its usage."""


def recognise(text: str) -> tuple[str, str] | None:
    """Split a command into its name and the rest. `/usr/bin/env is missing` is no command."""
    found = split_command(text)
    return found if found and _NAME.fullmatch(found[0]) else None


def split_command(text: str) -> tuple[str, str] | None:
    """As `recognise`, but also for names that only an agent may have, such as `spec.plan`."""
    found = _TYPED.fullmatch(text)
    return (canonical(found[1]), (found[2] or "").strip()) if found else None


def leading_name(text: str) -> str | None:
    """The name that Chinese text follows without a space, as in `/plan重构` or `/计划重构`."""
    if found := _RUN_TOGETHER.match(text):
        return found[1].lower()
    # After "！", an alias is as likely to begin an exclamation.
    starts = {own: tuple(s + it for s in "/／" for it in its) for own, its in aliases("zh").items()}
    return next((own for own in starts if text.lstrip().startswith(starts[own])), None)


def canonical(name: str) -> str:
    """The name that a typed name or an alias stands for. Only Chinese has aliases."""
    if name.isascii():
        return name.lower()
    return next((own for own, others in aliases("zh").items() if name in others), name.lower())


def bind(parameters: Sequence[Parameter], text: str, mentions: Sequence[Person]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    if parameters and not (parameters[0].rest or mentions):
        text = text.translate(_AUTOCORRECT)  # Prose and people's names keep what was typed.
    for parameter in parameters:
        if text:
            values[parameter.name], text = _take(parameter, text, mentions)
        elif not parameter.is_optional:
            raise BadArguments
    if text:
        raise BadArguments
    return values


def take_person(text: str, mentions: Sequence[Person]) -> tuple[Person, str]:
    """Split a text into its leading mention or id, and the rest."""
    # The longest first, so that "@Ann Lee" is not taken for "@Ann".
    for person in sorted(mentions, key=lambda person: -len(person.handle)):
        if text.startswith(person.handle):
            return person, text.removeprefix(person.handle).strip()
    if (found := _ID.match(text)) and is_person_id(found[0]):
        return Person(id=found[0]), text[found.end() :].strip()
    raise BadArguments


def _take(parameter: Parameter, text: str, mentions: Sequence[Person]) -> tuple[Any, str]:
    if parameter.rest:
        return text, ""
    if parameter.kind == "person":
        return take_person(text, mentions)
    found = _WORD.match(text)
    assert found
    word = found[1] or found[2] or found[3] or ""
    return _convert(parameter, word), text[found.end() :]


def _convert(parameter: Parameter, word: str) -> str | float:
    if parameter.choices:
        typed = word.lower(), word.lower().removeprefix("--")
        if (choice := next((c for c in parameter.choices if c.lower() in typed), None)) is None:
            raise BadArguments
        return choice
    if parameter.kind == "word":
        return word
    if not _NUMBERS[parameter.kind].fullmatch(word):
        raise BadArguments
    return int(word) if parameter.kind == "whole" else float(word)
