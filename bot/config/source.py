"""Reads bot.yaml and .env into plain values, remembering the line of each key.

Every scalar stays a string until a model says what it is, so that an id such as `0123` or `no`
means what was written.
"""

import codecs
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from bot.base.codec import valid_text
from bot.config import variables

KeyPath = tuple[str | int, ...]

MAX_DEPTH = 20
_SLIPS = (
    (r"\t", "YAML takes no tab here; replace the tab with spaces"),
    (r"[\xa0\u3000]", "this line has a no-break or full-width space; type an ordinary one"),
    (r"^\s*\w+：", "this line has a full-width colon; type `: `"),
    (r"^```", "this is a Markdown fence; remove it"),
    (r'[{\[][^"]*\$\{', 'inside { } or [ ], put "${NAME}" in quotes'),
)


class ConfigError(Exception):
    """An invalid configuration. Its text has a line for each problem: file, line, key and fix."""


@dataclass(slots=True)
class Source:
    path: Path
    environ: dict[str, str]
    """The .env file's variables, overridden by those of the environment that are not empty."""
    inherited: Mapping[str, str]
    """The environment without the .env file."""
    command_names: Callable[[], Collection[str]] = tuple
    """Gives the commands that `command_roles` may name."""
    is_foreign: bool = False
    values: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)
    empty_variables: dict[KeyPath, str] = field(default_factory=dict)
    """For each value that is empty because a variable is, that variable."""
    variables: dict[KeyPath, list[str]] = field(default_factory=dict)
    """For each value that has any, the variables that were filled in."""

    def describe(self, key: KeyPath, problem: str, *, line: int = 0) -> str:
        """Format a problem with its line. A missing key gets the line of its section."""
        ancestors = (key[:length] for length in range(len(key), 0, -1))
        line = line or next(
            (self.lines[ancestor] for ancestor in ancestors if ancestor in self.lines), 1
        )
        name = ".".join(part for part in key if isinstance(part, str))
        for empty_key, variable in self.empty_variables.items():
            if key in (empty_key, empty_key[:-1]):
                problem += f" (the variable {variable} is empty)"
        return (
            f"{self.path}:{line}: {name}: {problem}" if name else f"{self.path}:{line}: {problem}"
        )


def read(path: Path, environ: Mapping[str, str]) -> Source:
    problems: list[str] = []
    source = Source(path, environment_of(path, environ, problems), environ)
    return _filled(source, _text(path), problems)


def read_foreign(name: Path, text: str) -> Source:
    """Read YAML that is not the operator's, such as an agent's. No variable is filled in."""
    return _filled(Source(name, {}, {}, is_foreign=True), text, [])


def _check_bounded(source: Source, text: str) -> None:
    """Refuse aliases and deep nesting, with which a short text can take any time to read."""
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        depth += isinstance(event, CollectionStartEvent) - isinstance(event, CollectionEndEvent)
        if (is_alias := isinstance(event, AliasEvent)) or depth > MAX_DEPTH:
            problem = "write this out instead of an alias" if is_alias else "this nests too deeply"
            raise ConfigError(source.describe((), problem, line=event.start_mark.line + 1))


def _filled(source: Source, text: str, problems: list[str]) -> Source:
    try:
        if source.is_foreign:
            _check_bounded(source, text)
        root = YAML(typ="safe", pure=True).compose(text)
    except YAMLError as error:
        raise ConfigError(_syntax_problem(source.path, text, error)) from None
    source.values = _plain(root, (), source, problems) if root else None
    if problems:
        raise ConfigError("\n".join(problems))
    return source


def environment_of(path: Path, environ: Mapping[str, str], problems: list[str]) -> dict[str, str]:
    """The environment with the .env file that is beside `path`, whose problems are added."""
    file = path.with_name(".env")

    def complain(lines_before: int, problem: str) -> None:
        fix = "In single quotes, a value is taken as it is."
        problems.append(f"{file}:{lines_before + 1}: {problem}. {fix}")

    return variables.with_env_file(environ, _text(file) if file.is_file() else "", file, complain)


def _text(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None


def _syntax_problem(path: Path, text: str, error: YAMLError) -> str:
    if not isinstance(error, MarkedYAMLError) or not error.problem_mark:
        return f"{path}:1: this is not YAML: {str(error).splitlines()[0]}"
    number = error.problem_mark.line
    lines = text.split("\n")
    # The parser often trips only on the line after the mistake.
    for at in (number, max(number - 1, 0)):
        for sign, fix in _SLIPS:
            if re.search(sign, "".join(lines[at : at + 1])):
                return f"{path}:{at + 1}: {fix}"
    begun = error.context_mark.line + 1 if error.context_mark else number + 1
    fix = f"check the indentation, colons, brackets and quotes from line {begun} on"
    return f"{path}:{number + 1}: {error.problem}; {fix}"


def _plain(node: Node, key: KeyPath, source: Source, problems: list[str]) -> Any:
    if len(key) > MAX_DEPTH:
        raise ConfigError(source.describe(key[:2], "an alias refers to itself; remove it"))
    if isinstance(node, MappingNode):
        return _mapping(node, key, source, problems)
    if isinstance(node, SequenceNode):
        source.lines |= {(*key, n): item.start_mark.line + 1 for n, item in enumerate(node.value)}
        return [_plain(item, (*key, n), source, problems) for n, item in enumerate(node.value)]
    is_home = node.value == "~" and {"path", "roots", "state_dir"} & {*key[-2:]}
    if str(node.tag).endswith(":null") and not is_home:
        return None
    return _expanded(node, key, source, problems)


def _expanded(node: Node, key: KeyPath, source: Source, problems: list[str]) -> str:
    def complain(lines_before: int, problem: str) -> None:
        below = 1 + lines_before if getattr(node, "style", None) == "|" else 0
        problems.append(source.describe(key, problem, line=node.start_mark.line + 1 + below))

    written = valid_text(str(node.value))
    if "\xa0" in written and {"check", "setup", "command"} & {*key[-2:]}:
        complain(0, "this command has a no-break space; type an ordinary one")
    if source.is_foreign:
        return written.replace("$${", "${")
    value = variables.expand(written, source.environ, source.path.with_name(".env"), complain)
    if names := variables.names_in(written):
        source.variables[key] = names
        if not value:
            source.empty_variables[key] = names[0]
    return value


def _mapping(node: MappingNode, key: KeyPath, source: Source, problems: list[str]) -> Any:
    values: dict[str, Any] = {}
    for name_node, value in node.value:
        name = _expanded(name_node, key, source, problems)
        first = source.lines.get((*key, name))
        source.lines[(*key, name)] = name_node.start_mark.line + 1
        if name in values:
            problems.append(source.describe((*key, name), f"already on line {first}; keep one"))
        values[name] = _plain(value, (*key, name), source, problems)
    return {**values.pop("<<"), **values} if isinstance(values.get("<<"), dict) else values
