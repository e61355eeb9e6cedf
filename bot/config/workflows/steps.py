"""A workflow's step as it is written."""

import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo

from bot.config.fields import AnyCase, Duration, OneOrMany, Section, problems_at
from bot.config.source import KeyPath
from bot.config.workflows import blanks
from bot.link.messages import Permissions

MAX_TEXT = 20_000
MAX_REPEAT = 10
MAX_PARALLEL = 5
KINDS = "agent", "run", "approve", "steps", "parallel"
TIMEOUT = 30 * 60


def _is_a_name(name: str) -> str:
    if not re.fullmatch(blanks.NAME, name) or len(name) > 40:
        raise ValueError(f"{name!r} is no name; use up to 40 letters, digits and _, as in my_name")
    return name


def _is_one_text(text: Any) -> Any:
    if isinstance(text, dict):
        raise ValueError("YAML reads this as a section; put the whole text in quotes")
    if isinstance(text, str) and not text.strip():
        raise ValueError("this is empty; give it a value")
    return text


Name = Annotated[str, AfterValidator(_is_a_name)]
Text = Annotated[str, Field(max_length=MAX_TEXT), BeforeValidator(_is_one_text)]


class Step(Section):
    agent: Text | None = None
    run: Text | None = None
    approve: Text | None = None
    steps: tuple["Step", ...] = ()
    parallel: Annotated[tuple["Step", ...], Field(max_length=MAX_PARALLEL)] = ()
    id: Name | None = None
    name: Text | None = None
    """What the card calls it."""
    using: str | None = None
    """The agent of this step, or of all steps in it."""
    permissions: Annotated[Permissions, AnyCase] | None = None
    condition: Text | None = Field(default=None, alias="if")
    repeat: Annotated[int, Field(ge=1, le=MAX_REPEAT)] = 1
    until: Text | None = None
    continue_on_error: bool = False
    timeout: Annotated[Duration, Field(gt=0, le=24 * 3600)] = TIMEOUT
    pass_env: Annotated[tuple[Name, ...], OneOrMany] = ()

    @classmethod
    def complete(cls, values: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        super().complete(values, info)
        kinds = [kind for kind in KINDS if values.get(kind) not in (None, [])]
        if len(kinds) > 1:
            hint = "; `using` names a step's agent" if "agent" in kinds else ""
            said = f"this step is `{kinds[0]}` already; begin the next one with a dash{hint}"
            raise problems_at([((kinds[1],), said)])
        if not kinds:
            raise ValueError(f"say what this step does, with one of: {', '.join(KINDS)}")
        if problems := [*_misplaced(values, kinds[0])]:
            raise problems_at(problems)
        return values

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind))

    @property
    def inner(self) -> tuple["Step", ...]:
        return self.steps or self.parallel


def _misplaced(values: dict[str, Any], kind: str) -> Iterator[tuple[KeyPath, str]]:
    homes = {
        "using": ("agent", "steps"),
        "permissions": ("agent",),
        "timeout": ("run",),
        "pass_env": ("run",),
        "repeat": ("agent", "run", "steps"),
        "continue_on_error": ("agent", "run", "steps"),
    }
    for key, kinds in homes.items():
        if key in values and kind not in kinds:
            yield (key,), f"this is only for: {', '.join(kinds)}"
    if "until" in values and "repeat" not in values:
        yield ("until",), "add `repeat`, with the most times that the step may run"
