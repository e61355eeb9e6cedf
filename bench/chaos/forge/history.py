"""All that the checker may know of pull requests: what people did, and what they can see now."""

from typing import Literal

from msgspec import Struct

Kind = Literal["check", "review", "line comment", "comment", "outsider's comment"]


class Event(Struct, kw_only=True):
    """Something on a pull request. Its name is in its text, or in its log."""

    name: str
    kind: Kind
    replies: int = 0


class Change(Struct, kw_only=True):
    """One session, from its request to the merge of its pull request."""

    name: str
    awaits: str = "its first turn"
    """What its person is waiting for. Empty once all is over."""
    last_seen: list[str] = []
    """What its person has before them while they wait."""
    events: list[Event] = []
    pull_requests: list[int] = []
    cards: int = 0
    was_merge_pressed: bool = False
    is_merged: bool = False
    merge_notices: int = 0


class Prompt(Struct, kw_only=True):
    """A line of the agent's ledger."""

    at: float
    names: list[str]
    is_continued: bool


class Push(Struct, kw_only=True):
    """One of the bot's, which made or moved a branch."""

    branch: str
    dropped: list[str] = []
    """The commits that the branch had before, and then had no more."""


class ForgeHistory(Struct, kw_only=True):
    changes: list[Change] = []
    prompts: list[Prompt] = []
    pushes: list[Push] = []
    pull_requests: int = 0
    """How many the forge has, whatever their titles."""
