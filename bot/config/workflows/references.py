"""Checks that a workflow's steps refer only to what is known by then, and that it is bounded."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from bot.config.fields import suggest
from bot.config.source import KeyPath
from bot.config.workflows import blanks, commands, conditions
from bot.config.workflows.steps import Step

MAX_STEPS = 40
MAX_DEPTH = 3
MAX_LAUNCHES = 200
"""The most steps that one run can start, with every repeat counted."""

Problems = Iterator[tuple[KeyPath, str]]


def problems(inputs: Collection[str], steps: Sequence[Step]) -> Problems:
    if not steps:
        yield ("steps",), "this is empty; add a step"
    elif _count(steps, repeats=False) > MAX_STEPS:
        yield ("steps",), f"a workflow has at most {MAX_STEPS} steps"
    elif _count(steps, repeats=True) > MAX_LAUNCHES:
        yield ("steps",), f"with its repeats, this could run over {MAX_LAUNCHES} steps"
    elif len({name.upper() for name in inputs}) < len(inputs):
        yield ("inputs",), "two of these differ only in their case"
    else:
        yield from _Scope(inputs).check_all(("steps",), steps, depth=1, is_parallel=False)


def _count(steps: Sequence[Step], *, repeats: bool) -> int:
    return sum(
        (_count(step.inner, repeats=repeats) or 1) * (step.repeat if repeats else 1)
        for step in steps
    )


@dataclass(slots=True)
class _Scope:
    inputs: Collection[str]
    earlier: dict[str, Step] = field(default_factory=dict)
    """The steps whose results can be read here."""
    taken: set[str] = field(default_factory=set)

    def check_all(
        self, key: KeyPath, steps: Sequence[Step], *, depth: int, is_parallel: bool
    ) -> Problems:
        for number, step in enumerate(steps):
            yield from self._check((*key, number), step, depth, is_parallel)

    def _check(self, key: KeyPath, step: Step, depth: int, is_parallel: bool) -> Problems:
        at = *key, step.kind
        yield from self._condition((*key, "if"), step.condition, ("failed",))
        if step.inner and depth == MAX_DEPTH:
            yield at, f"steps nest at most {MAX_DEPTH} deep"
        elif is_parallel and (step.parallel or step.approve):
            yield at, "this cannot run beside other steps; move it after them"
        elif step.parallel:
            sides = [_Scope(self.inputs, {**self.earlier}, self.taken) for _ in step.parallel]
            for number, (side, inner) in enumerate(zip(sides, step.parallel, strict=True)):
                yield from side._check((*at, number), inner, depth + 1, True)
            for side in sides:
                self.earlier |= side.earlier
        elif step.steps:
            yield from self.check_all(at, step.steps, depth=depth + 1, is_parallel=is_parallel)
        else:
            yield from self._text(at, step)
        if step.id:
            if step.id.upper() in {*self.taken, *map(str.upper, self.inputs)}:
                yield (*key, "id"), "an input or another step has this name; choose another"
            self.taken.add(step.id.upper())
            self.earlier[step.id] = step
        yield from self._condition((*key, "until"), step.until, ("failed", "passed"))

    def _full_name(self, name: str) -> str | None:
        return blanks.full_name(name, self.inputs, self.earlier)

    def _text(self, key: KeyPath, step: Step) -> Problems:
        text = step.agent or step.run or step.approve or ""
        for name in blanks.names_in(text, lambda name: bool(self._full_name(name))):
            if not self._full_name(name):
                yield key, f"{self._unknown(name)} (for the text itself, write {{{{{name}}}}})"
        if step.run and "\xa0" in step.run:
            yield key, "this command has a no-break space; type an ordinary one"
        try:
            commands.bind(step.run or "", self._full_name)
        except ValueError as error:
            yield key, str(error)

    def _condition(self, key: KeyPath, condition: str | None, moot: Collection[str]) -> Problems:
        """`moot` are the fields that tell nothing of a step whose failure halts the run."""
        try:
            names = conditions.names_in(condition) if condition else []
        except ValueError as error:
            yield key, str(error)
            return
        for name in names:
            step, _, part = name.partition(".")
            if not self._full_name(name):
                yield key, f"{self._unknown(name)} (a text goes in quotes)"
            elif part in moot and not self.earlier[step].continue_on_error:
                yield key, f"the run halts if {step} fails; give it `continue_on_error: true`"

    def _unknown(self, name: str) -> str:
        step, _, part = name.partition(".")
        if step in self.earlier:
            return f"a step has no `{part}`; {suggest(part, blanks.FIELDS)}"
        known = [*self.inputs, *self.earlier]
        return f"{name} is neither an input nor an earlier step's `id`; {suggest(step, known)}"
