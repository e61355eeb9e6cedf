"""What the turns API takes and gives. These names are public, and so they stay."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from bot.link.messages import Permissions

MAX_KILOBYTES = 200
"""The limit on a request's text, and on its data."""
MAX_WAIT = 300
MAX_KEY = 200

Name = Annotated[str, Meta(pattern=r"\A[^~\x00-\x1f][^\x00-\x1f]*\Z", max_length=200)]


class NewTurn(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    text: str
    data: Any = None
    bot: Name | None = None
    chat: Name | None = None
    thread: Name | None = None
    session: Name | None = None
    agent: Name | None = None
    workspace: Name | None = None
    permissions: Permissions | None = None


class Problem(Struct, frozen=True, kw_only=True):
    kind: str
    message: str
    output: str


class TurnReport(Struct, frozen=True, kw_only=True):
    id: str
    state: str
    finished: bool
    answer: str
    failure: Problem | None
    bot: str
    chat: str
    thread: str | None
    session: str
    agent: str
    workspace: str | None
    origin: str
    asker: str
    tokens: int
    cost: float | None
    created_at: str
    ended_at: str | None


class ApiRequest(Struct, frozen=True, kw_only=True, tag="Order"):
    """One call of the API. On the control socket it is answered with a `ApiResponse`."""

    action: Literal["start", "poll", "cancel"]
    turn: str = ""
    new: NewTurn | None = None
    key: str | None = None
    wait: float = 0


class ApiResponse(Struct, frozen=True):
    status: int
    turn: TurnReport | None = None
    error: str = ""
