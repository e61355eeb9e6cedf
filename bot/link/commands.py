"""The commands that the gateway sends to a host."""

from collections.abc import Collection

from msgspec import field

from bot.link.jobs import StopJob
from bot.link.mcp import McpServerSpec
from bot.link.network import NetworkRules
from bot.link.publishing import Incoming
from bot.link.receipts import CommitAuthor
from bot.link.record import Record
from bot.link.requests import Request
from bot.link.skills import PutSkill
from bot.link.values import (
    AgentSpec,
    Patience,
    Permissions,
    Planning,
    Price,
    Rules,
    ToolSpec,
    WorkspaceSpec,
)


class Decide(Record, frozen=True, tag="Decide"):
    turn: str
    approval: str
    allow: bool
    reason: str = ""
    rule: str | None = None
    """The rules that allow such requests from now on, one on each line."""
    answers: tuple[str, ...] = ()
    """The answers to a question."""
    is_passed: bool = False
    """No policy objected, and nobody was asked."""


class Resumption(Record, frozen=True, tag="Resumption"):
    """What a parked turn goes on with if its agent has been ended meanwhile."""

    decided: tuple[tuple[str, Decide], ...] = ()
    """The decisions that the agent has not heard, each with the digest of its request."""
    steered: tuple[str, ...] = ()
    """The steering messages that are in the prompt."""
    steps: int = 0
    """How many steps the turn has had."""


class Start(Record, frozen=True, tag="Start"):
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
    """The tools that the gateway runs."""
    has_policy: bool = False
    """The gateway also gets the requests that the mode or a rule would allow."""
    private: tuple[str, ...] = ()
    """The bot's own configuration and state, which a guest's turn never reads."""
    uploads: tuple[str, ...] = ()
    """The turns whose attached files a guest may read, or a move into the sandbox takes along."""
    needs_price: bool = False
    """A budget in money applies, so a model without a known price is refused."""
    prices: dict[str, Price] = field(default_factory=dict)
    next_session: str = ""
    """The id that the workspace's next session will get, for the host to prepare a spare under."""
    resumption: Resumption = Resumption()
    planning: Planning = "never"
    teammates: tuple[str, ...] = ()
    """The sessions whose branches are brought into this one's clone before the turn."""
    resume_at: str | None = None
    """Go on in a copy of `resume` that ends at this `Position.mark`."""
    command: str = ""
    """With `is_command`: the command and its arguments, without what the prompt adds to them."""
    is_from_repository: bool = False
    """With `command`: it was let through as a repository's, and not as one of the agent's own."""
    recap: str = ""
    """Added to the prompt if `resume` cannot be brought into the sandbox or a new folder."""
    forge_env: dict[str, str] = field(default_factory=dict)
    """The variables for a sandboxed session's pushes and pull requests. They stay outside."""
    budget_left: dict[str, float] = field(default_factory=dict)
    """What is left of the tightest budget in `tokens`, and in `dollars`, if one applies."""
    incoming: Incoming | None = None
    author: CommitAuthor | None = None
    """The person who asked, if their address is known."""
    mcp_servers: tuple[McpServerSpec, ...] = ()
    skills: tuple[str, ...] = ()
    """The digests of the session's skills."""


class Steer(Record, frozen=True, tag="Steer"):
    turn: str
    message: str
    text: str
    after: str | None = None
    """The message that steered the turn before this one."""

    def is_next(self, received: Collection[str]) -> bool:
        """Whether to act on it: it is no repeat, and it does not overtake one that was lost.

        The gateway sends them all again, in order, once it has reconnected.
        """
        return self.message not in received and self.after in (None, *received)


class Park(Record, frozen=True, tag="Park"):
    """Hold a turn's tool calls until its next `Start`. Meanwhile its agent counts as idle."""

    turn: str


class Hurry(Record, frozen=True, tag="Hurry"):
    """If the turn is waiting to try again, it tries now."""

    turn: str


class ToolAnswer(Record, frozen=True, tag="ToolAnswer"):
    turn: str
    call: str
    text: str
    is_error: bool = False


class Stop(Record, frozen=True, tag="Stop"):
    """Stop a turn or, if it has ended, what it left running in the background."""

    turn: str


class Release(Record, frozen=True, tag="Release"):
    """End a session's agent process, after its turn if one is running."""

    session: str


class Suspend(Record, frozen=True, tag="Suspend"):
    """End the agents of all idle sessions. Their conversations go on with their next turns."""


class Ping(Record, frozen=True, tag="Ping"):
    """Ask for a sign of life. The host sends the same record back."""


class Confirm(Record, frozen=True, tag="Confirm"):
    event: int


class Shutdown(Record, frozen=True, tag="Shutdown"):
    pass


_ForTurn = Start | Stop | Steer | Park | Hurry | Decide | ToolAnswer | PutSkill
ToHost = _ForTurn | StopJob | Release | Suspend | Ping | Confirm | Shutdown | NetworkRules | Request
