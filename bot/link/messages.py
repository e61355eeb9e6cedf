"""The link's vocabulary.

| Kind     | From    | Contract                                                                  |
|----------|---------|---------------------------------------------------------------------------|
| command  | gateway | follows from stored state, is sent again on each connection, acts once    |
| event    | host    | kept on the host's disk until the gateway has committed and confirmed it  |
| progress | host    | lossy; the latest wins                                                    |
| request  | gateway | sent again until it is answered; the host runs each id once               |

A gateway must understand older hosts while they finish their turns, and it stores some of these
records. So add kinds and fields with defaults, never change one, and raise VERSION.
"""

from operator import add
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import astuple

from bot.link.repository import Action

VERSION = 4
LOCAL = "local"
"""The name of the host that the gateway starts on its own machine."""
UPLOADS = ".crewline-uploads"
"""In a checkout, holds a folder for each turn that came with files."""
MAX_PREVIEW = 3000
"""Characters of an answer in one report of progress."""
MAX_TITLE = 1000
"""Characters of a step's title."""

Permissions = Literal["read", "ask", "edits", "auto"]
Outcome = Literal["done", "failed", "stopped", "interrupted"]
Cause = Literal["asked", "turn_stopped", "settings_changed", "memory", "host_ended", "agent_ended"]
"""Why a background command was ended."""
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
    "conversation_lost",
    "mode_refused",
    "rule_unenforceable",
    "call_unseen",
    "over_budget",
    "no_price",
    "workspace_removed",
    "outside_roots",
    "not_a_repository",
    "untrusted_repository",
    "no_such_branch",
    "git",
    "setup",
    "no_commits",
    "host_unavailable",
    "host_away",
    "plugin_refused",
    "not_on_host",
    "host_reserved",
    "files_left_behind",
    "internal",
]


class Record(Struct, frozen=True, tag=True):
    pass


class AgentSpec(Record, frozen=True):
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


class Sandbox(Record, frozen=True):
    mounts: tuple[str, ...]
    """Paths that it may read, or with `:rw` also write. `~` is the host's home."""
    hidden: tuple[str, ...]
    """Paths that it must not see, even under a mount: our files and the workspaces."""


class WorkspaceSpec(Record, frozen=True):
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

    @property
    def has_own_checkout(self) -> bool | None:
        """None until that is decided."""
        return self.has_clone if self.sandbox else self.worktrees

    @property
    def is_private(self) -> bool:
        """The session may have a checkout and a branch of its own."""
        return bool(self.worktrees or self.sandbox)


class Step(Record, frozen=True):
    title: str
    state: Literal["running", "done", "failed"]


class StepRecord(Record, frozen=True):
    """A step as it is stored. A later one with the same number replaces it."""

    number: int
    title: str
    state: Literal["running", "done", "failed"]
    output: str = ""
    output_end: str = ""
    """Set if the output's middle is left out."""


class Todo(Record, frozen=True):
    title: str
    state: Literal["pending", "running", "done"]


class Retry(Record, frozen=True):
    """The turn waits to try again, or the agent is trying again by itself."""

    kind: FailureKind
    attempt: int
    seconds_left: int | None = None


class Patience(Record, frozen=True):
    """Seconds, all but `max_live`."""

    stall_after: float = 900
    retry_after: float = 10
    idle_after: float = 1800
    max_live: int = 16


class Rules(Record, frozen=True):
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()


class ToolSpec(Record, frozen=True):
    name: str
    description: str
    schema: dict[str, Any]


class Failure(Record, frozen=True):
    """The gateway puts it into words, in the reader's language."""

    kind: FailureKind
    subject: str = ""
    output: str = ""


class Usage(Record, frozen=True):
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


class Price(Record, frozen=True):
    """Dollars for a million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float


class NewCheckout(Record, frozen=True):
    """The checkout that was made for a session's first turn."""

    branch: str
    base: str
    lacks_unpushed: bool = False
    """The workspace's folder has commits or changes that are not in the base."""
    is_fetch_failed: bool = False
    """The base is the last known state of the remote."""
    is_fork: bool = False
    """The base is another session's branch, whose uncommitted changes were copied too."""


class Result(Record, frozen=True):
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


# Commands


class Start(Record, frozen=True):
    turn: str
    boot: str
    """The run of the host for which the turn was claimed. Any other ignores it."""
    session: str
    prompt: str
    agent: AgentSpec
    workspace: WorkspaceSpec
    permissions: Permissions
    resume: str | None = None
    is_guest: bool = False
    """No remembered rule applies, and the prompt can pull in no file."""
    is_command: bool = False
    """The prompt is one of the agent's own commands. Any other is text, however it starts."""
    is_listening: bool = False
    """There is no prompt: the turn is what the agent began to say by itself."""
    is_fork: bool = False
    """`resume` is another session's conversation, to be copied and left as it is."""
    rules: Rules = Rules()
    patience: Patience = Patience()
    tools: tuple[ToolSpec, ...] = ()
    """Those that the gateway runs."""
    has_policy: bool = False
    """The gateway also gets the requests that the mode or a rule would allow."""
    private: tuple[str, ...] = ()
    """The bot's own configuration and state, which a guest's turn never reads."""
    uploads: tuple[str, ...] = ()
    """For a guest's turn: the turns whose attached files it may read."""
    needs_price: bool = False
    """A budget in money applies, so a model without a known price is refused."""
    prices: dict[str, Price] = {}


class Steer(Record, frozen=True):
    turn: str
    message: str
    text: str


class Hurry(Record, frozen=True):
    """If the turn is waiting to try again, it tries now."""

    turn: str


class ToolAnswer(Record, frozen=True):
    turn: str
    call: str
    text: str
    is_error: bool = False


class Stop(Record, frozen=True):
    """Or, if the turn has ended, stop what it left running in the background."""

    turn: str


class Decide(Record, frozen=True):
    turn: str
    approval: str
    allow: bool
    reason: str = ""
    rule: str | None = None
    """To allow from now on."""
    answers: tuple[str, ...] = ()
    """To a question."""
    is_passed: bool = False
    """No policy objected, and nobody was asked."""


class Release(Record, frozen=True):
    """End a session's agent process, after its turn if one is running."""

    session: str


class Suspend(Record, frozen=True):
    """End the agents of all idle sessions. Their conversations go on with their next turns."""


class Ping(Record, frozen=True):
    """The host sends it back, as a sign of life."""


class Confirm(Record, frozen=True):
    event: int


class Shutdown(Record, frozen=True):
    pass


# Events


class Resumable(Record, frozen=True):
    token: str | None


class Facts(Record, frozen=True):
    """What a policy judges a request by."""

    kind: str
    subjects: tuple[str, ...]
    is_allowed: bool
    """By the mode or a rule."""
    rules_apply: bool
    """A rule could have allowed it."""
    is_screening: bool = False
    """The agent has not asked, so a person is asked only if a policy says so."""


class Asked(Record, frozen=True):
    approval: str
    title: str
    body: str
    language: str = ""
    rule: str | None = None
    """What Always allow would remember."""
    options: tuple[str, ...] | None = None
    """Makes it a question, which may also be answered in the person's own words."""
    is_multiple: bool = False
    facts: Facts | None = None
    """For a request of a turn that `has_policy`."""
    leaves_sandbox: bool = False


class ToolCall(Record, frozen=True):
    call: str
    name: str
    arguments: dict[str, Any]
    data: bytes = b""


class Woke(Record, frozen=True):
    """After this turn had ended, its agent began to say something by itself."""


class Background(Record, frozen=True):
    """The commands of this turn that run in the background, also after the turn has ended."""

    running: tuple[str, ...]
    cut: tuple[str, ...] = ()
    """Those that were just ended before they were done."""
    cause: Cause = "agent_ended"


class Retracted(Record, frozen=True):
    """The agent no longer waits for this approval."""

    approval: str


class Stepped(Record, frozen=True):
    steps: tuple[StepRecord, ...]


class Finished(Record, frozen=True):
    outcome: Outcome
    result: Result
    at: float
    steered: tuple[str, ...] = ()
    """The steering messages that the agent took."""
    steps: tuple[StepRecord, ...] = ()
    """Those that no `Stepped` has reported as they ended."""


EventBody = Resumable | Asked | Retracted | ToolCall | Woke | Background | Stepped | Finished


class Event(Record, frozen=True):
    seq: int
    boot: str
    turn: str
    body: EventBody


class Progress(Record, frozen=True):
    turn: str
    result: Result


class Offer(Record, frozen=True):
    """What another machine can run, by the names in bot.yaml."""

    agents: tuple[str, ...]
    workspaces: tuple[str, ...]
    max_running: int


class Hello(Record, frozen=True):
    """The host's first words. The events it has kept, its predecessors' too, come next."""

    version: int
    boot: str
    kept: int = 0
    is_outdated: bool = False
    """Other code has been installed since it started."""
    turns: tuple[str, ...] = ()
    """Those that it is running."""
    offer: Offer | None = None


class Leaving(Record, frozen=True):
    """The host is shutting down, and starts no more turns."""


# Requests


class PutFile(Record, frozen=True):
    """One piece of a file for a turn, which the host moves into the workspace when it starts."""

    turn: str
    number: int
    name: str
    offset: int
    data: bytes
    is_last: bool


class FindRepositories(Record, frozen=True):
    """Answered with the `WorkspaceSpec` of each git repository under the roots, by name."""

    roots: tuple[str, ...]
    avoid: tuple[str, ...]
    """A repository that holds one of these paths is left out."""


class InspectWorkspace(Record, frozen=True):
    """Answered with whether a session can have a checkout of its own there."""

    session: str
    workspace: WorkspaceSpec


class ShowChanges(Record, frozen=True):
    session: str
    workspace: WorkspaceSpec


class Changes(Record, frozen=True):
    summary: str
    patch: str
    is_cut: bool = False


class OpenPullRequest(Record, frozen=True):
    session: str
    workspace: WorkspaceSpec
    title: str
    env: dict[str, str]


class Pushed(Record, frozen=True):
    branch: str
    url: str | None
    """None where `gh` is not installed."""
    has_uncommitted: bool


class RemoveWorktree(Record, frozen=True):
    """Answered with a `Kept` if it holds uncommitted or unmerged work, and so stays, or with a
    `KeptFiles` if it went and held files that git cannot give back."""

    session: str
    workspace: WorkspaceSpec
    discards: bool = False
    """It goes whatever it holds."""


class Kept(Record, frozen=True):
    path: str
    branch: str


class KeptFiles(Record, frozen=True):
    path: str
    count: int
    names: tuple[str, ...]
    """The first few."""


class Aside(Record, frozen=True):
    """One question to an agent, outside any conversation and without tools. Gives a `Result`."""

    agent: AgentSpec
    prompt: str
    sandbox: Sandbox | None = None


class HandOver(Record, frozen=True):
    """End a session's agent. Answered with the folder that it worked in."""

    session: str
    workspace: WorkspaceSpec


class FindConversations(Record, frozen=True):
    """Answered with the latest `Conversation`s that an agent has had on this machine."""

    agent: AgentSpec


class Conversation(Record, frozen=True):
    id: str
    folder: str
    title: str
    at: float


class Weigh(Record, frozen=True):
    """Answered with the `Weight` of each session that has a process."""


class Weight(Record, frozen=True):
    session: str
    rss: int
    """Bytes."""
    cpu: float
    """Cores."""


class Sweep(Record, frozen=True):
    """Delete old uploads. Answered with the sessions whose sandbox homes are old. In seconds."""

    uploads_after: float
    homes_after: float
    kept_files_after: float | None = None


class RemoveHome(Record, frozen=True):
    session: str


class OnRepository(Record, frozen=True):
    """Answered with a `repository.Answer`. It may take as long as a set-up and a check."""

    session: str
    workspace: WorkspaceSpec
    action: Action
    env: dict[str, str] = {}
    """For a push."""


class Abandon(Record, frozen=True):
    """End another request and all that it started. That one is answered with a failure."""

    request: str


Call = (
    PutFile
    | FindRepositories
    | InspectWorkspace
    | ShowChanges
    | OpenPullRequest
    | RemoveWorktree
    | Aside
    | HandOver
    | FindConversations
    | Weigh
    | Sweep
    | RemoveHome
    | OnRepository
    | Abandon
)


class Request(Record, frozen=True):
    id: str
    call: Call


class Response(Record, frozen=True):
    id: str
    value: Any = None
    failure: Failure | None = None


class Failed(Exception):
    """A turn or a request cannot go on."""

    def __init__(self, kind: FailureKind, subject: str = "", output: str = "") -> None:
        super().__init__(f"{kind}: {subject} {output}".strip())
        self.failure = Failure(kind=kind, subject=subject, output=output)


ToHost = (
    Start
    | Stop
    | Steer
    | Hurry
    | Decide
    | ToolAnswer
    | Release
    | Suspend
    | Ping
    | Confirm
    | Shutdown
    | Request
)
ToGateway = Hello | Leaving | Event | Progress | Response | Ping
