"""What a turn has produced."""

import struct
from operator import add
from typing import Literal

from msgspec.structs import astuple

from bot.link.failures import Failure, FailureKind
from bot.link.record import Record

MAX_PREVIEW = 3000
"""Characters of an answer in one report of progress."""
MAX_TITLE = 1000
"""Characters of a step's title."""
MAX_NAMED = 10
"""The most files that one list of a turn's changes names."""

Outcome = Literal["done", "failed", "stopped", "interrupted"]
Refresh = Literal["moved", "behind", "failed"]
"""What came of following the base. A checkout stays behind if it has work of its own."""


class Step(Record, frozen=True, tag="Step"):
    title: str
    state: Literal["running", "done", "failed"]


class StepRecord(Record, frozen=True, tag="StepRecord"):
    """A step as it is stored. A later one with the same number replaces it."""

    number: int
    title: str
    state: Literal["running", "done", "failed"]
    output: str = ""
    output_end: str = ""
    """Set if the output's middle is left out."""


class Todo(Record, frozen=True, tag="Todo"):
    title: str
    state: Literal["pending", "running", "done"]


class Retry(Record, frozen=True, tag="Retry"):
    """The turn waits to try again, or the agent is trying again by itself."""

    kind: FailureKind
    attempt: int
    seconds_left: int | None = None


class Usage(Record, frozen=True, tag="Usage"):
    """Tokens of one model. The four counts do not overlap, and reasoning counts as output."""

    model: str
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(self.model, *map(add, astuple(self)[1:], astuple(other)[1:]))


class NewCheckout(Record, frozen=True, tag="NewCheckout"):
    """The checkout that was made for a session's first turn, or that followed its base for this."""

    branch: str
    base: str
    lacks_unpushed: bool = False
    """The workspace's folder has commits or changes that are not in the base."""
    is_fetch_failed: bool = False
    """The base is the last known state of the remote."""
    is_fork: bool = False
    """The base is another session's branch, whose uncommitted changes were copied too."""
    refresh: Refresh | None = None
    """Set if the checkout was there before."""
    is_base_gone: bool = False
    """The remote no longer has the base, so this is its last known state."""
    unfilled: tuple[str, ...] = ()
    """The first few submodules that could not be fetched."""
    hook_error: str | None = None
    """What the repository's `post-checkout` hook said, if it failed even after the set-up."""


class Arrival(Record, frozen=True, tag="Arrival"):
    """How a session came into the sandbox or a new folder, for the turn that brought it there."""

    branch: str = ""
    """Set if it has left the workspace's folder for a clone, which is on this branch."""
    is_recapped: bool = False
    """Its conversation could not come along."""
    folder: str = ""
    """Set if it has followed its workspace's folder, which has moved here."""


class Fullness(Record, frozen=True, tag="Fullness"):
    """How many tokens the conversation takes of those that the agent has room for."""

    used: int
    size: int

    @property
    def percent(self) -> int:
        return min(max(round(100 * self.used / max(self.size, 1)), 0), 100)


class ChangedFile(Record, frozen=True, tag="ChangedFile"):
    name: str
    kind: Literal["new", "changed", "deleted"]
    lines: tuple[int, int] | None
    """How many were added and removed. None for a binary or a very large file."""


class TurnChanges(Record, frozen=True, tag="TurnChanges"):
    """The files that a turn has changed: all in the counts, and the first few by name."""

    count: int = 0
    files: tuple[ChangedFile, ...] = ()
    added: int = 0
    removed: int = 0
    is_repository: bool = False


class Written(Record, frozen=True, tag="Written"):
    """The lines that a turn has added, by which they are known again in any commit."""

    digests: bytes = b""
    """Four bytes each. A line has two: one by itself, and one with the line above it."""
    is_whole: bool = True
    """False if the turn added more lines than are kept."""

    def unpack(self) -> set[int]:
        return {digest for (digest,) in struct.iter_unpack(">I", self.digests)}


class Position(Record, frozen=True, tag="Position"):
    """Where a turn left the conversation of an agent that can rewind."""

    follows: str | None
    """What resumed the conversation before the turn."""
    token: str | None
    mark: str | None
    """The agent's name for the turn's end, which a later `Start.resume_at` can go back to."""
    is_final: bool = False
    """The agent cannot go back to before this turn."""
    is_confined: bool = False


class Result(Record, frozen=True, tag="Result"):
    """What a turn has produced, so far or in the end."""

    text: str = ""
    is_code: bool = False
    """`text` is a program's plain output, not Markdown."""
    steps: tuple[Step, ...] = ()
    model: str = ""
    tokens: int = 0
    cost: float | None = None
    failure: Failure | None = None
    plan: tuple[Todo, ...] = ()
    retry: Retry | None = None
    refused: str = ""
    usage: tuple[Usage, ...] = ()
    """`tokens` in detail, as far as the agent gives any, for an estimate of the cost."""
    is_estimate: bool = False
    """`cost` is our own, from `usage` and a list of prices."""
    checkout: NewCheckout | None = None
    too_large: str = ""
    """The last request that was refused for its size."""
    fullness: Fullness | None = None
    is_proposal: bool = False
    """`text` is a plan that waits for people's approval."""
    changes: TurnChanges | None = None
    """None if they are not known."""
    limits_hit: tuple[Failure, ...] = ()
    """The limits that killed one of its programs, or kept one from starting."""
    position: Position | None = None
    unused_approvals: tuple[str, ...] = ()
    """The requests that were allowed while it was parked, and that its new agent did not make."""
    arrival: Arrival | None = None
    unreported: tuple[Usage, ...] = ()
    """What the model's proxy saw beyond the agent's own report. No other field includes it."""
    written: Written | None = None
    """None if it is not known."""
    mcp_problems: tuple[tuple[str, str], ...] = ()
    """The MCP servers of bot.yaml that failed the turn, each with its `McpProblem`."""
