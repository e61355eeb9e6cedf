"""A workflow as YAML of its own, which means the same when it is pasted into bot.yaml.

People are shown only what `write` makes of a definition that was read. So no comment, alias or
escape of the agent's stands between an owner and what will run.
"""

import io
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from bot.base.secret_forms import STAND_IN
from bot.config import source
from bot.config.fields import fix_for
from bot.config.source import ConfigError, KeyPath, Source
from bot.config.workflows.definition import Surroundings, Workflow

MAX_LENGTH = 12_000
MAX_GAP = 40
"""Blanks in a row. More could push the rest of a line out of sight."""

_FILE = Path("draft")
_SECTION = "workflows"
_SECRET = "this holds a secret, which is never saved; remove it"
_FENCE = re.compile(r"\A(\s*)```\w*(.*)```\s*\Z", re.DOTALL)


def write(name: str, workflow: Workflow) -> str:
    values = workflow.model_dump(by_alias=True, exclude_defaults=True)
    if inputs := values.get("inputs"):
        values["inputs"] = [key if inputs[key] is None else {key: inputs[key]} for key in inputs]
    yaml, text = YAML(pure=True), io.StringIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**20
    yaml.dump({_SECTION: {name: _as_written(values)}}, text)
    return text.getvalue()


@lru_cache(maxsize=128)
def read(text: str) -> Workflow:
    """Read what `write` has written."""
    return _read(text)[0]


def checked(name: str, draft: str, bot: Surroundings) -> str:
    """A draft as people are shown it. Raises `ConfigError`, which names each faulty line."""
    before, has_secret, _ = bot.mask.text(draft).partition(STAND_IN)
    if has_secret:  # Masking may have broken the YAML, so this is looked for first.
        raise ConfigError(f"{_FILE}:{len(f'{before}.'.splitlines())}: {_SECRET}")
    workflow, found, at = _read(_FENCE.sub(r"\1\2", draft))
    problems = dict(_unfit_for_reading(found.values, (), bot))
    problems = {(*at, *key): said for key, said in workflow.problems_in(bot)} | problems
    for key, step in workflow.walk():
        if step.pass_env:
            problems[*at, *key, "pass_env"] = "only a workflow in bot.yaml may have this; remove it"
    if problems:
        raise ConfigError("\n".join(found.describe(key, said) for key, said in problems.items()))
    if len(text := write(name, workflow)) > MAX_LENGTH:
        raise ConfigError(f"It has over {MAX_LENGTH} characters; shorten it.")
    if read(text) != workflow:
        raise ConfigError("It cannot be written out exactly; simplify its spaces and line breaks.")
    return text


def _read(text: str) -> tuple[Workflow, Source, KeyPath]:
    """Read a definition, which may stand under its name and under `workflows`."""
    found = source.read_foreign(_FILE, text)
    at: KeyPath = ()
    values = found.values
    while isinstance(values, dict) and len(values) == 1:
        [(key, inner)] = values.items()
        if not isinstance(inner, dict) or len(at) == 2:
            break
        at, values = (*at, key), inner
    try:
        return Workflow.model_validate(values, context=found), found, at
    except ValidationError as error:
        lines = (found.describe((*at, *it["loc"]), fix_for(it)) for it in error.errors())
        raise ConfigError("\n".join(lines)) from None


def _unfit_for_reading(
    value: Any, key: KeyPath, bot: Surroundings
) -> Iterator[tuple[KeyPath, str]]:
    import regex  # It knows which characters are drawn as nothing.

    if isinstance(value, dict | list):
        for part, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unfit_for_reading(inner, (*key, part), bot)
    elif not isinstance(value, str):
        return
    elif STAND_IN in bot.mask.text(value):
        yield key, _SECRET
    elif unseen := regex.search(r"(?![ \t\n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]", value):
        yield key, f"people could not see the character U+{ord(unseen[0]):04X} here; remove it"
    elif re.search(rf"\s{{{MAX_GAP}}}", value.expandtabs()):
        yield key, f"this has {MAX_GAP} blanks in a row, which could hide text; remove them"


def _as_written(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_written(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [*map(_as_written, value)]
    if isinstance(value, float):
        return f"{value / 60:g}m" if value % 60 == 0 else f"{value:.15g}s"
    if isinstance(value, str):
        text = value.replace("${", "$${")
        return LiteralScalarString(text) if "\n" in text else text
    return value
