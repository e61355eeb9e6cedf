"""`${NAME}` and `${NAME:-default}`, and the .env file that can give them their values."""

import io
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from dotenv.parser import parse_stream

Complain = Callable[[int, str], None]
"""Takes the number of line breaks before a problem, and the problem."""

_REFERENCE = re.compile(
    r"\$(?P<escape>\$)?\{(?(escape)|(?:(?P<name>\w+)(?::-(?P<default>(?:(?!\$\{)[^}])*))?\})?)"
)
_IN_SINGLE_QUOTES = re.compile(r"[^=]*=\s*'")
_UNKNOWN_FORM = (
    "only ${NAME} and ${NAME:-default} are filled in; to pass on any other ${ as it is, write $${"
)


def names_in(text: str) -> list[str]:
    return [found["name"] for found in _REFERENCE.finditer(text) if found["name"]]


def expand(text: str, environ: Mapping[str, str], env_file: Path, complain: Complain) -> str:
    def value(found: re.Match[str]) -> str:
        name, default = found["name"], found["default"]
        if found["escape"]:
            return "${"
        if name in environ or default is not None:
            return environ.get(name) or default or ""
        unset = f"the variable {name} is not set; set it, or add {name}=... to {env_file}"
        complain(text.count("\n", 0, found.start()), unset if name else _UNKNOWN_FORM)
        return ""

    return _REFERENCE.sub(value, text)


def with_env_file(
    environ: Mapping[str, str], text: str, env_file: Path, complain: Complain
) -> dict[str, str]:
    """Add the variables in a .env file's text. The environment wins, unless its value is empty."""
    merged = dict(environ)
    for binding in parse_stream(io.StringIO(text, newline=None)):
        written, name, value = binding.original.string, binding.key, binding.value or ""
        blank_lines = written.removesuffix(written.lstrip()).count("\n")
        start = binding.original.line - 1 + blank_lines
        if not name or environ.get(name):
            continue
        if not _IN_SINGLE_QUOTES.match(written):
            value = expand(value, merged, env_file, _from_line(start, name, complain))
        if value or name in environ:
            merged[name] = value
        else:
            merged.pop(name, None)
    return merged


def _from_line(start: int, name: str, complain: Complain) -> Complain:
    return lambda lines, problem: complain(start + lines, f"{name}: {problem}")
