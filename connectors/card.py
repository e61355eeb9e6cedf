"""A reply that names no platform. Each connector renders it as well as its platform can.

Only `Card.text` is Markdown; every other string is shown letter for letter. No string ever
notifies anyone or becomes platform markup: a `Person` in a note is the only way to mention.
"""

from dataclasses import dataclass
from typing import Literal

from connectors.model import Person

Tone = Literal["neutral", "busy", "attention", "success", "failure"]

Note = tuple[str | Person, ...]
"""One line in the bot's own voice, in which each person is a mention."""

# Whoever builds a card keeps within these, and every connector can show a card that does.
MAX_NOTES = 8
MAX_STEPS = 5
MAX_BUTTONS = 20
MAX_LINE = 300
"""Characters in a status, a note, a step, a quote's title or the footer."""
MAX_LABEL = 40
MAX_ACTION = 200
"""Characters in a button's action, which is ASCII."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Status:
    label: str
    tone: Tone


@dataclass(frozen=True, slots=True, kw_only=True)
class Step:
    title: str
    state: Literal["running", "done", "failed"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Quote:
    """Text that must be read exactly, such as a command that waits for approval."""

    title: str
    body: str
    language: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Button:
    label: str
    action: str
    style: Literal["default", "primary", "danger"] = "default"


@dataclass(frozen=True, slots=True, kw_only=True)
class Card:
    """A message of the bot's, shown in the order of its fields. Empty parts take no room."""

    status: Status | None = None
    steps: tuple[Step, ...] = ()
    text: str = ""
    quote: Quote | None = None
    notes: tuple[Note, ...] = ()
    buttons: tuple[Button, ...] = ()
    footer: str = ""
    is_live: bool = False
    """More edits will follow. The last edit of a card is never live."""
    is_plain: bool = False
    """Post only `text`, letter for letter, as the platform's simplest message. Never edited."""
