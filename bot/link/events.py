"""What a host tells the gateway: events, progress, and that it has come or is going."""

from typing import Any

from bot.link.commands import Ping
from bot.link.jobs import JobEnded, JobStarted
from bot.link.network import HostRefused
from bot.link.record import Record
from bot.link.requests import Response
from bot.link.results import Outcome, Result, StepRecord
from bot.link.skills import SkillsWanted
from bot.link.values import Cause


class Resumable(Record, frozen=True, tag="Resumable"):
    token: str | None
    is_confined: bool = False
    """An agent in the sandbox has named it."""


class Facts(Record, frozen=True, tag="Facts"):
    """What a policy judges a request by."""

    kind: str
    subjects: tuple[str, ...]
    is_allowed: bool
    """The mode or a rule allows the request."""
    rules_apply: bool
    """A rule could have allowed it."""
    is_screening: bool = False
    """The agent has not asked, so a person is asked only if a policy says so."""


class Asked(Record, frozen=True, tag="Asked"):
    approval: str
    title: str
    body: str
    language: str = ""
    rule: str | None = None
    """The rules that Always allow would remember, one on each line."""
    options: tuple[str, ...] | None = None
    """Makes it a question, which may also be answered in the person's own words."""
    is_multiple: bool = False
    facts: Facts | None = None
    """For a request of a turn that `has_policy`."""
    leaves_sandbox: bool = False
    is_ordinary: bool = False
    """Allow this turn may cover it."""
    digest: str = ""
    """The same whenever the same is asked for. A host that cannot park a turn gives none."""


class ToolCall(Record, frozen=True, tag="ToolCall"):
    call: str
    name: str
    arguments: dict[str, Any]
    data: bytes = b""


class Woke(Record, frozen=True, tag="Woke"):
    """After this turn had ended, its agent began to say something by itself."""


class Background(Record, frozen=True, tag="Background"):
    """The commands of this turn that run in the background, also after the turn has ended."""

    running: tuple[str, ...]
    cut: tuple[str, ...] = ()
    """The commands that were just ended before they were done."""
    cause: Cause = "agent_ended"


class Retracted(Record, frozen=True, tag="Retracted"):
    """The agent no longer waits for this approval."""

    approval: str


class Stepped(Record, frozen=True, tag="Stepped"):
    steps: tuple[StepRecord, ...]


class Finished(Record, frozen=True, tag="Finished"):
    outcome: Outcome
    result: Result
    at: float
    steered: tuple[str, ...] = ()
    """The steering messages that the agent took."""
    steps: tuple[StepRecord, ...] = ()
    """The steps that no `Stepped` has reported as they ended."""
    is_parked: bool = False
    """Only the agent of a parked turn was ended. Another `Start` would go on with the turn."""


EventBody = (
    Resumable
    | Asked
    | Retracted
    | ToolCall
    | Woke
    | Background
    | JobStarted
    | JobEnded
    | Stepped
    | HostRefused
    | SkillsWanted
    | Finished
)


class Event(Record, frozen=True, tag="Event"):
    seq: int
    boot: str
    turn: str
    body: EventBody


class Progress(Record, frozen=True, tag="Progress"):
    turn: str
    result: Result


class Offer(Record, frozen=True, tag="Offer"):
    """What another machine can run, by the names in bot.yaml."""

    agents: tuple[str, ...]
    workspaces: tuple[str, ...]
    max_running: int


class Hello(Record, frozen=True, tag="Hello"):
    """The host's first words. The events it has kept, its predecessors' too, come next."""

    version: int
    boot: str
    kept: int = 0
    is_outdated: bool = False
    """Other code has been installed since it started."""
    turns: tuple[str, ...] = ()
    """The turns that the host is running."""
    offer: Offer | None = None
    jobs: tuple[str, ...] = ()
    """The jobs that the host is running."""


class Leaving(Record, frozen=True, tag="Leaving"):
    """The host is shutting down, and starts no more turns."""


ToGateway = Hello | Leaving | Event | Progress | Response | Ping
