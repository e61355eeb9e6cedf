"""A run's inputs: as people type them, and as the workflow needs them."""

import re
from collections.abc import Iterable, Mapping

from bot.base.translations import Markdown, code
from bot.config.workflows.definition import MAX_INPUT, MAX_INPUTS, Workflow
from bot.core.refusals import Refusal

_DASHES = "(?:--|—|–)?"
_KEY = r"[A-Za-z_][\w-]{0,79}"
_QUOTED = r"""["“”]([^"“”]*)["“”]|['‘’]([^'‘’]*)['‘’]|「([^」]*)」|`([^`]*)`"""
_PAIR = re.compile(
    rf"{_DASHES}({_KEY}) *[=＝](?: *(?:{_QUOTED})(?!\S)|(.*?)(?=\s{_DASHES}{_KEY} ?[=＝]|\Z))\s*",
    re.DOTALL,
)


def parse(text: str) -> dict[str, str]:
    """Read `key=value` pairs. A value without quotes ends at the next key. Raises `Refusal`."""
    given: dict[str, str] = {}
    position, text = 0, text.strip()
    while position < len(text) and len(given) <= MAX_INPUTS:  # One too many is unknown anyway.
        if not (found := _PAIR.match(text, position)):
            raise Refusal("workflow_not_a_pair", text=code(text[position:].split()[0][:80]))
        key, *values = found.groups()
        if key.lower() in map(str.lower, given):
            raise Refusal("workflow_input_twice", name=code(key))
        *quoted, bare = values
        given[key] = bare.strip() if bare is not None else "".join(filter(None, quoted))
        position = found.end()
    return given


def complete(name: str, workflow: Workflow, given: Mapping[str, str]) -> dict[str, str]:
    """The value of each of a workflow's inputs. Raises `Refusal`."""
    declared = {known.lower(): known for known in workflow.inputs}
    values = dict(workflow.inputs)
    for key, value in given.items():
        if not (known := declared.get(key.lower().replace("-", "_"))):
            how = usage(name, workflow)
            raise Refusal("workflow_input_unknown", name=code(key[:80]), usage=how)
        if len(value) > MAX_INPUT:
            raise Refusal("workflow_input_long", name=code(known), limit=f"{MAX_INPUT:,}")
        if value or workflow.inputs[known] is not None:
            values[known] = value
    if missing := [key for key, value in values.items() if value is None]:
        raise Refusal("workflow_input_missing", names=_listed(missing), usage=usage(name, workflow))
    return {key: value or "" for key, value in values.items()}


def usage(name: str, workflow: Workflow) -> Markdown:
    """How to run it, as a command."""
    pairs = (
        f"{key}=…" if default is None else f"[{key}={default[:40]}]"
        for key, default in workflow.inputs.items()
    )
    return code(" ".join(("/workflow run", name, *pairs)))


def _listed(names: Iterable[str]) -> Markdown:
    return Markdown(", ".join(map(code, names)))
