"""What is stored of a run, beside its steps."""

from msgspec import Struct

from bot.base.roles import Role
from bot.features.flows.plan import FlowRun, FlowStep, Plan
from bot.features.workflows.nodes import Node
from bot.features.workflows.values import Values
from bot.link.messages import Permissions
from storage.tables.askers import AskerKind, Origin


class Starter(Struct, frozen=True, kw_only=True):
    """How a run was started. Its flow says by whom."""

    origin: Origin = Origin.WORKFLOW
    kind: AskerKind = AskerKind.PERSON
    role: Role | None = None
    """The role of a starter that is not a person."""
    source: str = ""
    """That of the schedule or the webhook."""
    permissions: Permissions | None = None
    is_quiet: bool = False
    cause: str = ""
    """A line for the card."""

    @property
    def is_outsider(self) -> bool:
        return self.kind not in (AskerKind.PERSON, AskerKind.SCHEDULE)


class RunState(Plan, kw_only=True):
    name: str
    inputs: dict[str, str]
    root: Node
    starter: Starter
    context: str = ""
    """What each agent is told of how the run came about."""
    is_for_owners: bool = False
    has_own_session: bool = False
    decisions: int = 0
    """How many of its buttons have counted, so that each one counts once."""

    @property
    def values(self) -> Values:
        return Values(self.inputs, self.root, self.starter.is_outsider)

    def node(self, number: int) -> Node:
        return next(node for node in self.root.walk() if node.number == number)

    @property
    def asking(self) -> Node | None:
        """The step that waits for an approval."""
        waiting = (n for n in self.root.walk() if (n.kind, n.state) == ("approve", "running"))
        return next(waiting, None)


def step_of(run: FlowRun, node: Node) -> FlowStep | None:
    """What is under way, or held, for a node itself."""
    return next((step for step in run.progress.steps if step.part == node.number), None)


def first_held(run: FlowRun) -> FlowStep | None:
    held = (step for step in run.progress.steps if step.trouble)
    return min(held, key=lambda step: step.part, default=None)
