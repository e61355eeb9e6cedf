"""The requests that the gateway makes of a host, and the answers to them."""

from typing import Any

from msgspec import field

from bot.link import publishing, receipts, repository
from bot.link.failures import Failure
from bot.link.jobs import ReadJob
from bot.link.record import Record
from bot.link.values import AgentSpec, Sandbox, WorkspaceSpec


class PutFile(Record, frozen=True, tag="PutFile"):
    """One piece of a file for a turn, which the host moves into the workspace when it starts."""

    turn: str
    number: int
    name: str
    offset: int
    data: bytes
    is_last: bool


class DropFiles(Record, frozen=True, tag="DropFiles"):
    """Delete the files that have arrived for a turn which will not start."""

    turn: str


class FindRepositories(Record, frozen=True, tag="FindRepositories"):
    """Find the git repositories under the roots. The answer has a `WorkspaceSpec` by name."""

    roots: tuple[str, ...]
    avoid: tuple[str, ...]
    """A repository that holds one of these paths is left out."""


class InspectWorkspace(Record, frozen=True, tag="InspectWorkspace"):
    """Find out whether a session can have a checkout of its own in a workspace."""

    session: str
    workspace: WorkspaceSpec


class ShowChanges(Record, frozen=True, tag="ShowChanges"):
    session: str
    workspace: WorkspaceSpec
    turn: str | None = None
    """Show only what this turn changed."""


class Changes(Record, frozen=True, tag="Changes"):
    summary: str
    patch: str
    is_cut: bool = False


class ListChanges(Record, frozen=True, tag="ListChanges"):
    """Find what a turn changed before its host died. Gives `TurnChanges`, or None if not known."""

    session: str
    workspace: WorkspaceSpec
    turn: str


class Revert(Record, frozen=True, tag="Revert"):
    """Put files back as they were before a turn. Gives `Reverted`, or None without a checkpoint."""

    session: str
    workspace: WorkspaceSpec
    turn: str
    is_redo: bool = False
    """Put them back as they were after it."""


class Names(Record, frozen=True, tag="Names"):
    count: int = 0
    first: tuple[str, ...] = ()


class Reverted(Record, frozen=True, tag="Reverted"):
    restored: Names = Names()
    changed_since: Names = Names()
    unsaved: Names = Names()
    moved_in: Names = Names()
    """The files that may be the only copy of an uncovered one."""
    failed: Names = Names()
    others: Names = Names()
    """The files that changed during the turn, but perhaps not through its tools."""
    uncovered: Names = Names()
    """The files that it edited or removed, and that are ignored or outside the folder."""
    staged: Names = Names()
    """The restored files that the index still has as the turn left them."""
    commits: Names = Names()
    """Those made since the turn began, each with its id and subject."""
    pushes: Names = Names()
    branch: str = ""
    """The branch that is checked out, if that is another than before the turn."""
    has_moved_head: bool = False
    """The same branch is at another commit, which was not made since, as after a reset."""
    has_run_commands: bool = False
    may_have_pushed: bool = False
    """One of its commands had the word `push` in it."""
    has_background: bool = False

    @property
    def left_alone(self) -> dict[str, Names]:
        """The turn's files that were not put back, by the reason."""
        reasons = "changed_since", "unsaved", "moved_in", "failed"
        return {why: names for why in reasons if (names := getattr(self, why)).count}


class OpenPullRequest(Record, frozen=True, tag="OpenPullRequest"):
    session: str
    workspace: WorkspaceSpec
    title: str
    env: dict[str, str]
    commit_message: str
    """For the commit of what is left."""
    body: str | None = None
    """Without one, it is made of the commits."""
    is_draft: bool = False


class Pushed(Record, frozen=True, tag="Pushed"):
    branch: str
    url: str | None
    """None where `gh` is not installed."""


class RemoveWorktree(Record, frozen=True, tag="RemoveWorktree"):
    """Remove a session's checkout. The answer is a `Kept` if it stays for its uncommitted or
    unmerged work, or a `KeptFiles` if it went and held files that git cannot give back."""

    session: str
    workspace: WorkspaceSpec
    discards: bool = False
    """The checkout is removed whatever it holds."""


class Kept(Record, frozen=True, tag="Kept"):
    path: str
    branch: str


class KeptFiles(Record, frozen=True, tag="KeptFiles"):
    path: str
    count: int
    names: tuple[str, ...]
    """The names of the first few files."""


class Aside(Record, frozen=True, tag="Aside"):
    """One question to an agent, outside any conversation and without tools. Gives a `Result`."""

    agent: AgentSpec
    prompt: str
    sandbox: Sandbox | None = None


class DescribeAgent(Record, frozen=True, tag="DescribeAgent"):
    """Start an agent outside any workspace, and ask for its `Catalogue`. No model is called."""

    agent: AgentSpec
    sandbox: Sandbox | None = None


class Model(Record, frozen=True, tag="Model"):
    name: str
    about: str = ""
    is_hidden: bool = False
    """The agent knows the name, but does not offer it."""


class Catalogue(Record, frozen=True, tag="Catalogue"):
    """What an agent offers. It is empty if the agent does not say."""

    models: tuple[Model, ...] = ()
    model: str = ""
    """The model that it would use."""
    efforts: tuple[str, ...] = ()
    """That model's levels of reasoning."""
    effort: str = ""
    """The level that it would use."""


class AgentCommand(Record, frozen=True, tag="AgentCommand"):
    """A slash command or a skill."""

    name: str
    about: str = ""
    hint: str = ""
    """What it takes as arguments."""


class FindCommands(Record, frozen=True, tag="FindCommands"):
    """List the `AgentCommand`s that an agent has in a session's checkout, or would have in it."""

    session: str
    workspace: WorkspaceSpec
    agent: AgentSpec
    wanted: str = ""
    """A name that is worth fetching the base for, if it is not found."""
    skills: tuple[AgentCommand, ...] = ()
    """Those that bot.yaml gives the session. The repository's come first."""


class HandOver(Record, frozen=True, tag="HandOver"):
    """End a session's agent. Answered with the folder that it worked in, or for a sandboxed
    session with the command that continues its conversation."""

    session: str
    workspace: WorkspaceSpec
    agent: AgentSpec | None = None
    resume: str = ""
    options: tuple[str, ...] = ()
    """The options with which `crewline terminal` finds that machine's settings."""
    env: dict[str, str] = field(default_factory=dict)
    """On another machine: the agent's variables from bot.yaml, which it has no other way to."""


class FindConversations(Record, frozen=True, tag="FindConversations"):
    """List the latest `Conversation`s that an agent has had on this machine."""

    agent: AgentSpec


class Conversation(Record, frozen=True, tag="Conversation"):
    id: str
    folder: str
    title: str
    at: float
    repository: str = ""
    """The top of the git repository that its folder is in."""


class Weigh(Record, frozen=True, tag="Weigh"):
    """Measure the `Weight` of each session that has a process."""


class Weight(Record, frozen=True, tag="Weight"):
    session: str
    rss: int
    """Resident memory, in bytes."""
    cpu: float
    """The use of the CPU, in cores."""


class Sweep(Record, frozen=True, tag="Sweep"):
    """Delete old files, and list the sessions whose sandbox homes are old. Ages are seconds."""

    uploads_after: float
    homes_after: float
    kept_files_after: float | None = None
    checkpoints_after: float | None = None


class RemoveHome(Record, frozen=True, tag="RemoveHome"):
    session: str


class OnRepository(Record, frozen=True, tag="OnRepository"):
    """Carry out an action, which may take a set-up and a check. Gives a `repository.Answer`."""

    session: str
    workspace: WorkspaceSpec
    action: repository.Action | publishing.Action
    env: dict[str, str] = field(default_factory=dict)
    """The variables that a push needs."""
    login: publishing.GitLogin | None = None


class Abandon(Record, frozen=True, tag="Abandon"):
    """End another request and all that it started. That one is answered with a failure."""

    request: str


Call = (
    PutFile
    | DropFiles
    | FindRepositories
    | InspectWorkspace
    | ShowChanges
    | ListChanges
    | Revert
    | OpenPullRequest
    | RemoveWorktree
    | Aside
    | DescribeAgent
    | FindCommands
    | HandOver
    | FindConversations
    | Weigh
    | Sweep
    | RemoveHome
    | OnRepository
    | receipts.TraceLine
    | receipts.TraceSquash
    | ReadJob
    | Abandon
)


class Request(Record, frozen=True, tag="Request"):
    id: str
    call: Call


class Response(Record, frozen=True, tag="Response"):
    id: str
    value: Any = None
    failure: Failure | None = None
