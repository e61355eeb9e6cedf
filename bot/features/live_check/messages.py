"""What the `crewline` command asks of a live check, and what it is told."""

from typing import Literal

from msgspec import Struct

Step = Literal[
    "connect",
    "post",
    "thread",
    "reaction",
    "upload",
    "edit",
    "history",
    "catch-up",
    "click",
    "reply",
    "download",
    "clean-up",
]
Outcome = Literal["ok", "fail", "n/a", "skip"]
"""`n/a`: the platform has no such call. `skip`: it was not tried."""


class CheckLive(Struct, frozen=True, kw_only=True, tag="CheckLive"):
    """Answered with `Progress`. When the asker stops writing, the check cleans up and ends."""

    bot: str
    chat: str | None
    owner: str | None
    """Whose direct messages are used if no chat is named. The default is the first owner."""
    wait: float
    """Seconds for the click and the reply. With 0, nobody is asked for them."""


class Result(Struct, frozen=True, tag="Result"):
    step: Step
    outcome: Outcome
    detail: str = ""
    """It may hold ids and names, but no secret."""
    error: str = ""
    """The name of the exception's class."""
    seconds: float = 0


class Waiting(Struct, frozen=True, tag="Waiting"):
    """An owner has been asked to click, and to reply with this code."""

    code: str


class Invalid(Struct, frozen=True, tag="Invalid"):
    """Nothing was tried."""

    reason: str


Progress = Result | Waiting | Invalid
