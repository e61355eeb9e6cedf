"""The base of every record, and the values that commands, events and requests share."""

import os
import struct
from operator import add
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple, force_setattr, replace

from bot.base.terminal_codes import plain

LOCAL = "local"
"""The name of the host that the gateway starts on its own machine."""
UPLOADS = ".crewline-uploads"
"""In a checkout, holds a folder for each turn that came with files."""
MAX_PREVIEW = 3000
"""Characters of an answer in one report of progress."""
MAX_TITLE = 1000
"""Characters of a step's title."""
MAX_NAMED = 10
"""The most files that one list of a turn's changes names."""

Permissions = Literal["read", "ask", "edits", "auto"]
Planning = Literal["never", "allowed", "required"]
"""Whether a turn is to end in a plan for people to approve, and change nothing until then."""
Outcome = Literal["done", "failed", "stopped", "interrupted"]
Cause = Literal["asked", "turn_stopped", "settings_changed", "memory", "host_ended", "agent_ended"]
"""Why a background command was ended."""
Refresh = Literal["moved", "behind", "failed"]
"""What came of following the base. A checkout stays behind if it has work of its own."""
FailureKind = Literal[
    "agent_missing",
    "agent_changed",
    "not_own_session",
    "workspace_missing",
    "cannot_start",
    "exit",
    "agent_error",
    "not_logged_in",
    "usage_limit",
    "rate_limit",
    "provider_down",
    "context_full",
    "unknown_model",
    "crash",
    "stalled",
    "no_sandbox",
    "sandbox_failed",
    "memory_limit",
    "process_limit",
    "conversation_lost",
    "mode_refused",
    "rule_unenforceable",
    "call_unseen",
    "over_budget",
    "budget_overrun",
    "no_price",
    "workspace_removed",
    "bot_removed",
    "outside_roots",
    "not_a_repository",
    "git_too_old",
    "dubious_ownership",
    "worktree_unfit",
    "submodule_unpushed",
    "protected_branch",
    "push_conflict",
    "unfinished_merge",
    "workspace_replaced",
    "untrusted_repository",
    "untrusted_settings",
    "no_such_branch",
    "git",
    "setup",
    "no_commits",
    "no_checkpoint",
    "command_denied",
    "command_interrupted",
    "host_unavailable",
    "host_away",
    "plugin_refused",
    "not_on_host",
    "host_reserved",
    "files_left_behind",
    "skills_unavailable",
    "platform_away",
    "kept_failing",
    "hung",
    "set_aside",
    "internal",
]


def _require_tag(name: str) -> str:
    if name != "Record":
        raise TypeError(f'{name} needs a tag of its own: add tag="..." to its class statement')
    return name


class Record(Struct, frozen=True, tag=_require_tag):
    """A record is stored and sent under its tag, which stays the same if its class is renamed."""


class AgentSpec(Record, frozen=True, tag="AgentSpec"):
    driver: str
    command: tuple[str, ...]
    env: dict[str, str]
    """Added to the host's allow-listed environment."""
    options: dict[str, Any]
    model: str | None = None
    instructions: str = ""
    name: str = ""
    """Another machine runs its own program for this name, and none for a name that it lacks."""
    inherits: tuple[str, ...] = ()
    """Patterns of the variables that another machine adds from its own environment."""
    effort: str | None = None
    """The level of reasoning that was chosen in the chat. It outranks `options`."""


class Limits(Record, frozen=True, tag="Limits"):
    """What a confined session's programs may take together. Zero lifts a limit."""

    memory: int | None = None
    """Bytes. None leaves it to the host, which knows how much it has."""
    processes: int = 4096
    """Each thread counts."""


class Sandbox(Record, frozen=True, tag="Sandbox"):
    mounts: tuple[str, ...]
    """Paths that it may read, or with `:rw` also write. `~` is the host's home."""
    hidden: tuple[str, ...]
    """Paths that it must not see, even under a mount: our files and the workspaces."""
    network: tuple[str, ...] = ()
    """What it may connect to besides the default list: each a `Destination`, or `all`."""
    limits: Limits = Limits()


class Upstream(Record, frozen=True, tag="Upstream"):
    """The branch on a forge that a session's own branch is pushed as."""

    branch: str
    target: str | None
    """The branch that its pull request is for. Nothing is ever pushed to that."""
    url: str | None = None
    """The address of a fork, if the branch is not on the workspace's remote."""
    start: str | None = None
    """If the branch is someone else's: the fetched commit that the session's checkout begins at."""


class WorkspaceSpec(Record, frozen=True, tag="WorkspaceSpec"):
    path: str
    create: bool = False
    root: str | None = None
    """For a repository that was found under a root: the path must still lead inside it."""
    worktrees: bool | None = False
    """None where bot.yaml does not say. That is decided before a session's first turn."""
    base: str | None = None
    copy: tuple[str, ...] = ()
    setup: str | None = None
    exclusive: bool = False
    sandbox: Sandbox | None = None
    name: str = ""
    """Another machine has its own path for this name. Empty for what only ours can have."""
    start: str | None = None
    """The commit that a flow's checkouts begin at. `base` is then the branch that it is for."""
    has_clone: bool | None = None
    """Whether there is a repository for a sandbox to clone. None until the host has been asked."""
    fork_of: str | None = None
    """The session whose changes a fork's worktree starts with."""
    moves_from: Literal["worktree", "folder"] | None = None
    """Where the session worked before it was confined. The host moves its work from there, once."""
    repository: str | None = None
    """If `path` is a folder inside a repository: its top, which a sandbox clones instead."""
    moved_to: str | None = None
    """Where bot.yaml has the folder now. The host decides whether the session follows."""
    upstream: Upstream | None = None

    @property
    def has_own_checkout(self) -> bool | None:
        """Whether the session has a checkout of its own, or None until that is decided."""
        return self.has_clone if self.sandbox else self.worktrees

    @property
    def is_foreign(self) -> bool:
        """Whether the session's checkout begins on someone else's branch."""
        return bool(self.upstream and self.upstream.start)

    def after_move(self) -> "WorkspaceSpec":
        """The workspace in the folder that it has `moved_to`."""
        path = self.moved_to or self.path
        above = self.repository and os.path.relpath(self.repository, self.path)
        repository = above and os.path.normpath(f"{path}/{above}")
        return replace(self, path=path, repository=repository, moved_to=None)

    @property
    def is_private(self) -> bool:
        """The session may have a checkout and a branch of its own."""
        return bool(self.worktrees or self.sandbox)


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


class Patience(Record, frozen=True, tag="Patience"):
    """The limits on waiting and on live agents. All but `max_live` are in seconds."""

    stall_after: float = 900
    retry_after: float = 10
    idle_after: float = 1800
    max_live: int = 16
    max_job_time: float = 3 * 86400


class Rules(Record, frozen=True, tag="Rules"):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class ToolSpec(Record, frozen=True, tag="ToolSpec"):
    name: str
    description: str
    schema: dict[str, Any]
    is_harmless: bool = False
    """It changes nothing and starts no work, so a turn that plans may call it."""
    starts_job: bool = False
    """If the gateway accepts a call, the host asks for its `command`, and runs that as a job."""


class UsageLimit(Record, frozen=True, tag="UsageLimit"):
    """What an agent or its provider has said of a limit that was reached."""

    resets_at: float | None = None
    is_for_all_models: bool = False
    needs_payment: bool = False
    """The account has no credit left, so waiting is of no use."""


class Failure(Record, frozen=True, tag="Failure"):
    """Why something failed. The gateway puts it into words, in the reader's language."""

    kind: FailureKind
    subject: str = ""
    output: str = ""
    limit: UsageLimit | None = None

    def __post_init__(self) -> None:
        force_setattr(self, "output", plain(self.output))

    @property
    def resets(self) -> bool:
        """Whether it is a usage limit that ends by itself."""
        return bool(self.limit and not self.limit.needs_payment)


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


class Price(Record, frozen=True, tag="Price"):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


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


class Failed(Exception):
    """A turn or a request cannot go on."""

    def __init__(self, kind: FailureKind, subject: str = "", output: str = "") -> None:
        super().__init__(f"{kind}: {subject} {output}".strip())
        self.failure = Failure(kind=kind, subject=subject, output=output)

    @classmethod
    def of(cls, failure: Failure) -> "Failed":
        error = cls(failure.kind, failure.subject, failure.output)
        error.failure = failure
        return error
