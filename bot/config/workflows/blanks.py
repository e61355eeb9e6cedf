"""The blanks in a step's text: `{version}` for an input, and `{tests.output}` for a result."""

import re
from collections.abc import Callable, Collection, Iterator

NAME = r"[A-Za-z_][A-Za-z0-9_]*"
FIELDS = "output", "status", "exit_code", "passed", "failed", "skipped"
"""What can be read of an earlier step. Its id alone stands for the first."""

BLANK = re.compile(
    rf"\{{\{{(?P<kept>{NAME}(?:\.\w+)?)\}}\}}|(?<!\$)\{{ *(?P<name>{NAME}(?:\.\w+)?) *\}}"
)
"""`{{name}}` is how to write `{name}` itself. Any other braces are just text."""
_OF_OTHER_TOOLS = "@^%"
"""Git and curl have blanks of their own after these, as in `HEAD^{commit}`."""


def full_name(name: str, inputs: Collection[str], steps: Collection[str]) -> str | None:
    """What a name means: an input, or `STEP.FIELD`. None if it is unknown."""
    if name in inputs:
        return name
    step, _, part = name.partition(".")
    part = part or FIELDS[0]
    return f"{step}.{part}" if step in steps and part in FIELDS else None


def names_in(text: str, is_known: Callable[[str], bool]) -> Iterator[str]:
    """The names that are meant as blanks, also those that are unknown."""
    for found in BLANK.finditer(text):
        is_foreign = found.start() > 0 and text[found.start() - 1] in _OF_OTHER_TOOLS
        if (name := found["name"]) and (is_known(name) or not is_foreign):
            yield name


def fill(text: str, value_of: Callable[[str], str | None]) -> str:
    """Fill the blanks that have a value. A value is never searched for further blanks."""

    def value(found: re.Match[str]) -> str:
        if found["kept"]:
            return f"{{{found['kept']}}}"
        return found[0] if (given := value_of(found["name"])) is None else given

    return BLANK.sub(value, text)
