"""Reads whom a message is for, from the `@name`s that it starts with."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from connectors.model import Person

EVERYONE = "team"
RESERVED = (EVERYONE, "all", "here", "channel", "everyone")
"""No member may have one of these names. All but the first mention people."""
NAME = re.compile(r"[\w-]+(?:\.[\w-]+)*")
MAX_NAMES = 100

_BETWEEN = " \t\r\n\xa0　,:，：、"
_COMMAND = re.compile(r"[/!／！]\w[\w:.-]*\s+")
_STRAY = re.compile(rf"[@＠]([\w-]+)(?:[{_BETWEEN}]|$)")


@dataclass(frozen=True, slots=True)
class Addressed:
    text: str = ""
    """The message without the leading names."""
    names: tuple[str, ...] = ()
    is_for_all: bool = False
    stray: str | None = None
    """What looks like an agent's name, but is nobody's on the team."""


def read(
    text: str, members: Sequence[str], people: Collection[Person], known: Collection[str] = ()
) -> Addressed:
    """Read the leading `@name`s. A platform's mention of a person never counts as an agent.

    After a member's name, only one of the `known` agents counts as stray.
    """
    names: list[str] = []
    rest = text.lstrip()
    while len(names) < MAX_NAMES and (name := _name_at(rest, (*members, EVERYONE), people)):
        names.append(name)
        rest = rest[1 + len(name) :].lstrip(_BETWEEN)
    stray = _name_at(rest, known, people)
    if not (names or stray) and (found := _STRAY.match(rest)) and found[1] not in RESERVED:
        stray = _name_at(rest, [found[1]], people)
    named = tuple(members) if EVERYONE in names else tuple(dict.fromkeys(names))
    return Addressed(rest if names else text, named, EVERYONE in names, stray)


def read_message(
    text: str, members: Sequence[str], people: Collection[Person], known: Collection[str]
) -> Addressed:
    """Read the names before or after a command, as in `/stop @name`. Those stay in the text."""
    before = read(text, members, people, known)
    if before.names or not (command := _COMMAND.match(text.lstrip())):
        return before
    after = read(text.lstrip()[command.end() :], members, people)
    return Addressed(text, after.names, after.is_for_all)


def _name_at(text: str, names: Collection[str], people: Collection[Person]) -> str | None:
    # Chinese needs no space after a name, so only Latin letters and paths carry a word on.
    for name in sorted(names, key=len, reverse=True):
        if re.match(rf"[@＠]{re.escape(name)}(?![a-z0-9_/-]|\.\w)", text, re.IGNORECASE):
            handles = (person.handle for person in people if len(person.handle) > len(name))
            return None if any(map(text.startswith, handles)) else name
    return None
