"""Sessions, their turns, and what a turn asks for."""

from typing import Literal

from sqlalchemy import BigInteger, Index, String
from sqlmodel import Field

from storage.tables.askers import AskerKind, Origin
from storage.tables.ids import new_id
from storage.tables.row import Row, enum_column

TurnState = Literal[
    "preparing",
    "queued",
    "running",
    "waiting",
    "parked",
    "resuming",
    "done",
    "failed",
    "stopped",
    "interrupted",
    "withdrawn",
    "merged",
]
Verdict = Literal[
    "pending",
    "allowed",
    "turn",  # allowed, with the rest of its turn
    "lapsed",  # was `turn`, until someone steered who could not have allowed it
    "always",  # allowed, and its rules are the session's
    "kept",  # allowed, and its rules are the workspace's
    "covered",  # allowed by what a person decided about another request
    "passed",  # allowed by the mode or a rule, and no policy objected
    "denied",
    "answered",
    "expired",
    "dropped",
]


class Session(Row, table=True):
    __tablename__ = "sessions"
    __table_args__ = (
        Index("ix_sessions_place", "bot", "chat", "thread"),
        Index("ix_sessions_host", "state", "host"),
        Index("ix_sessions_age", "created_at", "id"),
    )

    id: str = Field(default_factory=new_id, primary_key=True)
    bot: str
    chat: str
    thread: str | None
    state: Literal["open", "closed", "replaced"] = Field(default="open", sa_type=String)
    """After `replaced` the talk goes on in a new session; after `closed` it is over."""
    title: str
    agent: str
    seat: str | None = None
    """Its member name on a team, which it keeps if a fallback takes over from `agent`."""
    guest: str | None = None
    """The guest whose own session it is. None or `sessions.MIXED` for one that members share."""
    driver: str
    permissions: str
    mode_chosen_over: str | None = None
    """What bot.yaml said when someone set `permissions`. Only a stricter one overrules them."""
    rules: str = ""
    """What Always allow has remembered, a line each."""
    commands: str
    """The agent's own commands that may pass, separated by spaces."""
    sandbox: bytes | None = None
    """Set once it is confined."""
    model: str | None = None
    effort: str | None = None
    is_planning: bool = False
    """People's messages ask for a plan, and change nothing, until someone goes ahead."""
    proposal: str | None = None
    """The turn whose plan waits for approval."""
    host: str = "local"
    """The machine that it lives on."""
    workspace: str | None = None
    """None while its first turn waits for someone to pick one."""
    checkout: bytes | None = None
    """The workspace as it was configured when the session began."""
    folder: str | None = None
    """Names the host and the folder that it may share with other sessions. None in a worktree."""
    is_exclusive: bool = False
    resume: str | None = Field(default=None, index=True)
    """What the driver needs to continue the conversation in a new process."""
    resume_at: str | None = None
    """The conversation was rewound, and goes on in a copy of `resume` that ends at this mark."""
    is_fork: bool = False
    """`resume` is still another session's, and must be copied."""
    goal: str | None = None
    """The flow that keeps it going."""
    pull_request: int | None = None
    """The number of the pull request that `/checkout` started it on."""
    opening: bytes | None = None
    """The post that its thread will hang from. Its cards wait until that is made."""
    is_direct: bool = False
    """Its chat is known to be a direct one."""
    has_outside_code: bool = False
    """It works on a pull request from a fork or by an outsider, or took over from one that did."""
    told_facts: bytes | None = None
    """Which remembered facts its conversation holds. None if it was never told any."""
    created_at: float


class Turn(Row, table=True):
    __tablename__ = "turns"
    __table_args__ = (
        Index("ix_turns_session", "session_id", "state"),
        Index("ix_turns_transcript", "session_id", "seq"),
        Index("ix_turns_asker", "asker", "seq"),
    )

    seq: int = Field(default=None, primary_key=True)
    id: str = Field(default_factory=new_id, unique=True)
    session_id: str = Field(foreign_key="sessions.id")
    state: TurnState = Field(sa_type=String, index=True)
    position: int = 0
    """Below zero for a turn that was sent to the front of its line, above for one that yields."""
    merged_into: str | None = Field(default=None, index=True)
    """The running turn that took it as a steering message."""
    has_files: bool = False
    files: bytes | None = None
    """The names of the files that it was given, each under a digest of where it came from."""
    message: str | None = None
    """The id of the message that asked for it, in the session's chat."""
    is_editable: bool = False
    """The prompt is that message's whole text, so an edit of the message replaces it."""
    origin: Origin = Field(sa_column=enum_column(Origin))
    source: str | None = Field(default=None, index=True)
    """What made it, if no message did: a kind, a colon and an id."""
    is_quiet: bool = False
    """It shows no card until it needs a person, fails, or ends with something to say."""
    is_folded: bool = False
    """It came in a flood, so a digest stands in for its card until it starts."""
    needs_no_answer: bool = False
    """Its agent has nothing to report, or has passed the work on."""
    permissions: str | None = None
    """A mode that it is held to, however loose its session's is."""
    mode: str | None = None
    """The mode that it started in."""
    is_planning: bool = False
    """It is to answer with a plan, and to change nothing."""
    is_shared: bool = False
    """Someone other than an owner can speak where it was asked, or a confined agent asked it."""
    depth: int = 0
    """How often work was passed on since a person asked."""
    asker: str
    """The id of an `Asker`."""
    asker_kind: AskerKind = Field(default=AskerKind.PERSON, sa_column=enum_column(AskerKind))
    steerers: str = ""
    """Who steered the turns that it follows from, a line each."""
    role: str
    """The rights that it runs with."""
    grant_id: str | None = Field(default=None, index=True)
    """The grant whose own quota it counts against."""
    day: str = Field(index=True)
    """The date that it is charged to, in the configured time zone."""
    thread: str | None
    """Where in the session's chat its card goes."""
    prompt: str
    context: str = ""
    """Told to an agent that converses, after the prompt."""
    is_briefed: bool = False
    """The issues and pull requests that its prompt links to have been added to `context`."""
    boot: str | None = None
    """The boot id of the host that claimed it. No other run of a host has a say in it."""
    stopped_by: str | None = None
    continued_by: str | None = None
    background: str | None = Field(default=None, index=True)
    """Its commands that still run in the background, a line each."""
    refused_hosts: bytes | None = None
    """The connections that its sandbox refused."""
    result: bytes | None = None
    answer_file: str | None = Field(default=None, index=True)
    """The stored file with the whole answer, if that is too long for `result`."""
    tokens: int = Field(default=0, sa_type=BigInteger)
    cost: float | None = None
    is_estimate: bool = False
    """We priced its tokens, as its agent reported no cost."""
    agent: str | None = None
    """The agent that ran it, which its session may have changed since."""
    created_at: float
    started_at: float | None = None
    ended_at: float | None = Field(default=None, index=True)
    parked_at: float | None = None
    """When it was last parked."""
    parked_until: float | None = None
    """When it ends, if it is parked and nobody answers."""
    parked_for: float = 0
    """Seconds that it has spent without a slot since it started."""
    agent_ended_at: float | None = None
    """When its agent was last ended while it was parked, by the host's clock."""

    @property
    def source_kind(self) -> str:
        return (self.source or "").partition(":")[0]

    @property
    def run_seconds(self) -> float | None:
        """How long it ran, once it has ended."""
        if not (self.started_at and self.ended_at):
            return None
        return max(self.ended_at - self.started_at - self.parked_for, 0)

    @property
    def command(self) -> str | None:
        """The name of the agent's command that it passes through, if it is one."""
        return self.prompt.split()[0].removeprefix("/") if self.origin is Origin.COMMAND else None

    @property
    def is_compaction(self) -> bool:
        return self.command in ("compact", "compress")

    @property
    def person(self) -> str | None:
        """The asker, if that is someone who can be mentioned."""
        return self.asker if self.asker_kind is AskerKind.PERSON else None


class Approval(Row, table=True):
    """A request for permission, or a question."""

    __tablename__ = "approvals"

    id: str = Field(primary_key=True)
    turn_id: str = Field(foreign_key="turns.id", index=True)
    title: str
    body: str
    language: str
    rule: str | None = None
    """The rules that Always allow would remember, one on each line."""
    options: bytes | None = None
    is_multiple: bool = False
    answers: bytes | None = None
    verdict: Verdict = Field(default="pending", sa_type=String)
    decided_by: str | None = None
    reason: str = ""
    """Why a person or a policy denied it."""
    is_ordinary: bool = False
    """Allow this turn may cover it."""
    leaves_sandbox: bool = False
    has_reminder: bool = False
    posts: str = ""
    """The outbox keys of its reminder and its files, a line each, until they are withdrawn."""
    asked_at: float
    digest: str = ""
    """The host's name for what is asked, by which it knows the same request again."""
    is_held: bool = False
    """Its turn was last parked for it, so the agent hears the verdict when the turn goes on."""

    @property
    def offered_rules(self) -> list[str]:
        return (self.rule or "").splitlines()

    @property
    def is_question(self) -> bool:
        return self.options is not None


class ToolCall(Row, table=True):
    __tablename__ = "tool_calls"

    id: str = Field(primary_key=True)
    turn_id: str = Field(foreign_key="turns.id", index=True)
    answer: str | None = None
    is_error: bool = False


class WorkspaceRule(Row, table=True):
    __tablename__ = "workspace_rules"

    workspace: str = Field(primary_key=True)
    rule: str = Field(primary_key=True)
    effect: Literal["allow", "deny"] = Field(sa_type=String)
    path: str | None = None
    """The workspace's folder, by which the rule follows it to a new name."""
