"""What the gateway and a plugin's process say to each other, as JSON lines.

`Manifest` and `Subject` are also stored, so give a new field a default and rename nothing.
"""

from typing import Any, Literal

from msgspec import Struct

from bot.base.parameters import Parameter
from bot.base.roles import Role
from bot.features.plugins.values import Call, Place, Request, Turn
from bot.link.messages import ToolSpec
from connectors.card import Button, Note

MAX_LINE = 64 * 2**20

Kind = Literal[
    "command", "button", "listener", "before_turn", "after_turn", "policy", "tool", "job"
]


class Handler(Struct, frozen=True):
    kind: Kind
    name: str
    """For a kind of handler that a plugin has only one of, this is the kind."""
    timeout: float
    role: Role = Role.STRANGER
    help: str = ""
    parameters: tuple[Parameter, ...] = ()
    tool: ToolSpec | None = None
    when: str = ""


class Subject(Struct, frozen=True):
    """What a handler is called with."""

    call: Call | None = None
    turn: Turn | None = None
    request: Request | None = None
    arguments: dict[str, Any] = {}


class Post(Struct, frozen=True):
    """A `Reply` that was checked. A button's action is still without the plugin's name."""

    text: str = ""
    note: Note = ()
    buttons: tuple[Button, ...] = ()
    key: str | None = None


# To the plugin


class Load(Struct, frozen=True, tag="Load"):
    name: str
    file: str | None
    package: str | None
    settings: dict[str, Any]


class Invoke(Struct, frozen=True, tag="Invoke"):
    id: int
    kind: Kind
    name: str
    subject: Subject


class Answer(Struct, frozen=True, tag="Answer"):
    id: int
    value: Any = None
    error: str = ""


# From the plugin


class Manifest(Struct, frozen=True, tag="Manifest"):
    handlers: tuple[Handler, ...] = ()


class Unloadable(Struct, frozen=True, tag="Unloadable"):
    problems: tuple[tuple[tuple[str | int, ...], str], ...]
    """Each problem is a key in the plugin's section of bot.yaml, and what is wrong there."""


class Outcome(Struct, frozen=True, tag="Outcome"):
    id: int
    state: Literal["done", "refused", "raised"]
    text: str = ""
    """What the handler returned, its reason to refuse, or its traceback."""
    post: Post | None = None


class Say(Struct, frozen=True, tag="Say"):
    place: Place
    post: Post


class Read(Struct, frozen=True, tag="Read"):
    """Reads a key. It is answered with the value as JSON, or with None if there is none."""

    key: str


class Write(Struct, frozen=True, tag="Write"):
    """Writes a key, or deletes it for None. It is answered with the previous value."""

    key: str
    value: str | None
    is_conditional: bool = False
    expected: str | None = None


class ListKeys(Struct, frozen=True, tag="ListKeys"):
    prefix: str


Need = Say | Read | Write | ListKeys


class Ask(Struct, frozen=True, tag="Ask"):
    id: int
    need: Need


ToPlugin = Load | Invoke | Answer
FromPlugin = Manifest | Unloadable | Outcome | Ask
