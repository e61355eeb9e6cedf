"""The points at which flows call other features."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.config.workflows.definition import Workflow
from bot.core.gateway import Gateway
from bot.core.hooks import Signal
from bot.core.places import Place
from bot.core.registry import Hook
from bot.core.transaction import Transaction
from bot.link.repository import Propose, Proposed
from bot.router.automated_turns import AutomatedTurn
from bot.router.call import Call
from storage.tables.flows import Flow


@dataclass(frozen=True, slots=True)
class Proposing:
    place: Place
    session: str
    person: str
    action: Propose
    """Its title and body are the task, which may be the words of a private chat."""


@dataclass(frozen=True, slots=True)
class Invocation:
    workflow: str
    inputs: dict[str, str]
    cause: str = ""
    """A line for the run's card, on what has started it."""
    run_id: str | None = None
    """The id that the run must have, since someone has been told it."""


@dataclass(frozen=True, slots=True)
class WorkflowEnded:
    flow: Flow
    source: str
    """That of the `AutomatedTurn` that it was started in place of."""
    outcome: str
    """`finished`, `rejected`, `stopped`, `failed`, `unanswered` or `superseded`."""


@dataclass(frozen=True, slots=True)
class WorkflowWaits:
    flow: Flow
    source: str
    has_failed: bool
    """Whether it has halted at a step. Otherwise it waits for an approval."""


START_WORKFLOW = Hook[Callable[[Transaction, Place, AutomatedTurn, Invocation], Flow]]()
"""Its one listener starts a run where, and as whom, the turn would run. It may raise `Refusal`."""
READ_INVOCATION = Hook[Callable[[Call, str], tuple[Invocation, Workflow]]]()
"""Its one listener reads `run NAME key=value`, and raises `Refusal` as that command would."""
WORKFLOW_ENDED = Signal[WorkflowEnded]()
WORKFLOW_WAITS = Signal[WorkflowWaits]()
"""A run that has a source waits for a person. It may be sent again for the same wait."""
PROPOSE = Hook[Callable[[Gateway, str, Proposing], Awaitable[Proposed]]]()
"""Its one listener opens a pull request, once for each key. It may raise `Refusal` or `Failed`."""
TAKES_REVIEW = Hook[Callable[[Call, str, str | None], bool]]()
"""`/review` has this text, and perhaps names a reviewer. True means that a listener reviews it."""
