"""A workflow as it is written."""

import re
from collections.abc import Collection, Iterator
from typing import Annotated, Any, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bot.base.masking import Mask
from bot.config.fields import Section, problems_at, suggest
from bot.config.source import KeyPath
from bot.config.workflows import references
from bot.config.workflows.steps import Name, Step

MAX_INPUTS = 20
MAX_INPUT = 10_000
"""Characters of one input's value."""


def _is_a_workflows_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,39}", name):
        raise ValueError("a workflow's name has up to 40 letters, digits, dots, - and _")
    return name


def _with_defaults(inputs: Any) -> Any:
    """Read `[version, channel: stable]` as `{version: null, channel: stable}`."""
    if not isinstance(inputs, str | list):
        return inputs
    entries = [inputs] if isinstance(inputs, str) else inputs
    pairs = (entry if isinstance(entry, dict) else {str(entry): None} for entry in entries)
    return {name: default for pair in pairs for name, default in pair.items()}


WorkflowName = Annotated[str, AfterValidator(_is_a_workflows_name)]


class Surroundings(NamedTuple):
    """What bot.yaml has for a workflow to refer to."""

    agents: Collection[str]
    workspaces: Collection[str]
    mask: Mask
    withheld: Collection[str]
    """The variables that no command gets."""


class Workflow(Section):
    description: Annotated[str, Field(max_length=300)] = ""
    inputs: Annotated[
        dict[Name, Annotated[str, Field(max_length=MAX_INPUT)] | None],
        Field(max_length=MAX_INPUTS),
        BeforeValidator(_with_defaults),
    ] = Field(default={})
    """Each with its default, or None if it must be given."""
    agent: str | None = None
    workspace: str | None = None
    owners_only: bool = False
    steps: tuple[Step, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if problems := [*references.problems(self.inputs, self.steps)]:
            raise problems_at(problems)
        return self

    def problems_in(self, bot: Surroundings) -> Iterator[tuple[KeyPath, str]]:
        """What is wrong with it in this bot."""
        named: list[tuple[KeyPath, str, str | None]]
        named = [(("agent",), "agent", self.agent), (("workspace",), "workspace", self.workspace)]
        named += [((*key, "using"), "agent", step.using) for key, step in self.walk()]
        for key, kind, name in named:
            if name is not None and name not in (known := getattr(bot, f"{kind}s")):
                yield key, f"no {kind} is named {name}; {suggest(name, known)}"
        for key, step in self.walk():
            text = step.agent or step.run or step.approve or ""
            if bot.mask.text(text) != text:
                fix = "name its variable under `pass_env`, and write $NAME without braces"
                yield (*key, step.kind), f"this holds a secret, which runs would store; {fix}"
            for variable in sorted({*step.pass_env} & {*bot.withheld}):
                yield (*key, "pass_env"), f"{variable} is one of the bot's own credentials"

    def walk(self) -> Iterator[tuple[KeyPath, Step]]:
        """Every step with its key, in the order in which they are written."""
        return _walk(("steps",), self.steps)


def _walk(key: KeyPath, steps: tuple[Step, ...]) -> Iterator[tuple[KeyPath, Step]]:
    for number, step in enumerate(steps):
        yield (*key, number), step
        yield from _walk((*key, number, step.kind), step.inner)
