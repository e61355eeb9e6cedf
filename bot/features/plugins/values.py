"""What a plugin's handlers are given and give back. All of it is public, and some is stored."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

from bot.base.roles import Role
from connectors.markdown import literal
from connectors.model import Person

Verdict = Literal["allow", "ask", "deny"]


class Refusal(Exception):
    """Raise it to say no, with the reason as its text. It is no failure, so it alerts nobody."""


@dataclass(frozen=True, slots=True)
class Place:
    """A chat, a thread in it, or a person's direct messages."""

    chat: str
    _: KW_ONLY
    thread: str | None = None
    bot: str | None = None
    """May be left out where there is one bot beside the web chat."""
    to_person: bool = False
    """`chat` is a person's id."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Call:
    """Someone typed a command, pressed a button or wrote a message."""

    id: str
    person: Person
    role: Role
    place: Place
    language: str
    text: str = ""
    """The whole message. Empty for a button."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One request to an agent, as it was when the handler was called."""

    id: str
    session: str
    place: Place
    person: Person
    role: Role
    origin: str
    agent: str
    workspace: str
    permissions: str
    prompt: str
    state: str
    answer: str = ""
    tokens: int = 0
    cost: float | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    """What an agent wants to do."""

    turn: Turn
    kind: str
    """`run`, `edit`, `tool`, or `read` for a file outside the workspace."""
    subjects: tuple[str, ...]
    """The shell command, each file that it edits or reads, or the tool's name."""
    body: str
    """Exactly what is asked for: the command, a diff, or the tool's arguments."""
    is_allowed: bool
    """The mode or a rule allows it, so nobody is asked unless a policy says so."""


@dataclass(frozen=True, slots=True)
class Button:
    label: str
    handler: Callable[[Call, str], Any]
    """A function that is declared with `Plugin.button`."""
    value: str = ""
    _: KW_ONLY
    style: Literal["default", "primary", "danger"] = "default"


@dataclass(frozen=True, slots=True)
class Reply:
    text: str = ""
    """Markdown, which notifies nobody."""
    _: KW_ONLY
    note: Sequence[str | Person] = ()
    """One line of plain text under it, in which each person is a mention."""
    buttons: Sequence[Button] = ()
    key: str | None = None
    """A later reply of this plugin with the same key, in the same chat, replaces this one."""


def escape(text: str) -> str:
    """Markdown that reads as `text`, on one line."""
    return literal(text)
