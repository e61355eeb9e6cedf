"""A run's own copy of its steps, with how far each has come. Every `Struct` here is stored."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Literal, cast

from msgspec import Struct

from bot.config.workflows.steps import Step
from bot.link.messages import Permissions, WorkspaceSpec

Kind = Literal["agent", "run", "approve", "steps", "parallel"]
State = Literal["pending", "running", "passed", "failed", "skipped"]


class Side(Struct, kw_only=True):
    """The session in which one of a parallel step's steps works."""

    session: str
    stage: Literal["opening", "working", "captured", "closed"]
    commit: str | None = None
    """What it has made of the files."""


class Node(Struct, kw_only=True, omit_defaults=True):
    number: int
    kind: Kind
    text: str = ""
    inner: list["Node"] = []
    id: str | None = None
    name: str | None = None
    agent: str | None = None
    """Set on each step of a parallel one."""
    is_hand_over: bool = False
    """A parallel step that nobody wrote, around a single step that names another agent."""
    permissions: Permissions | None = None
    condition: str | None = None
    repeat: int = 1
    until: str | None = None
    continue_on_error: bool = False
    timeout: float = 0
    pass_env: tuple[str, ...] = ()

    state: State = "pending"
    """That of its latest round."""
    is_over: bool = False
    round: int = 0
    output: str = ""
    exit_code: int | None = None
    decided_by: str | None = None
    """The person who approved or skipped it."""
    question: WorkspaceSpec | None = None
    """What its host is being asked about, before it can start."""
    is_captured: bool = False
    capture: str | None = None
    """Of a parallel step: the commit that its steps start at, if there is a repository."""
    side: Side | None = None

    def walk(self) -> Iterator["Node"]:
        yield self
        for node in self.inner:
            yield from node.walk()

    def begin_round(self) -> None:
        for node in self.inner:
            for each in node.walk():
                each._forget()
                each.is_over, each.round, each.side = False, 0, None
        self._forget()
        self.state, self.round = "running", self.round + 1

    def skip(self, by: str | None = None) -> None:
        self.decided_by, self.state = by, "skipped"
        for node in self.walk():
            node.state = node.state if node.is_over else "skipped"
            node.is_over = True

    def _forget(self) -> None:
        self.state, self.output, self.exit_code, self.decided_by = "pending", "", None, None
        self.is_captured, self.capture = False, None


def copy_of(steps: Sequence[Step], agent: str) -> Node:
    """The root of a run in a session of this agent."""
    numbers = count(1)
    return Node(number=0, kind="steps", inner=[_in_line(step, agent, numbers) for step in steps])


def _in_line(step: Step, agent: str, numbers: Iterator[int]) -> Node:
    if step.using in (None, agent):
        return _node(step, agent, numbers)
    inner = [_aside(step, agent, numbers)]
    return Node(number=next(numbers), kind="parallel", inner=inner, is_hand_over=True)


def _aside(step: Step, agent: str, numbers: Iterator[int]) -> Node:
    node = _node(step, step.using or agent, numbers)
    node.agent = step.using or agent
    return node


def _node(step: Step, agent: str, numbers: Iterator[int]) -> Node:
    place = _aside if step.parallel else _in_line
    return Node(
        number=next(numbers),
        kind=cast(Kind, step.kind),
        text=step.agent or step.run or step.approve or "",
        inner=[place(inner, agent, numbers) for inner in step.inner],
        id=step.id,
        name=step.name,
        permissions=step.permissions,
        condition=step.condition,
        repeat=step.repeat,
        until=step.until,
        continue_on_error=step.continue_on_error,
        timeout=step.timeout if step.run else 0,
        pass_env=step.pass_env,
    )
