"""Rules that answer a request for permission without asking anyone.

| Rule                  | Stands for                                                     |
|-----------------------|----------------------------------------------------------------|
| `git status`          | exactly that command                                           |
| `git log *`           | that command with any further arguments                        |
| `unsandboxed:COMMAND` | such a command, run outside the agent's own sandbox            |
| `edit:src/*`          | changes to these files of the workspace; `*` crosses folders   |
| `read:*.env`          | reading these files, with a tool, a search or a command        |
| `tool:NAME`           | any other tool, by the agent's name for it; `*` works          |

Here a rule allows a command only as a whole, and its `*` stands for plain words. The host also
reads a shell command part by part. Denying is generous: the rule's words anywhere in the command
are enough, and there a `*` also works inside a word. A denied path is found in any case, and with
all that is under it.
"""

import contextlib
import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Literal

Kind = Literal["run", "edit", "read", "tool"]
Prefix = Kind | Literal["unsandboxed"]

MAX_RULE = 200
MAX_PLAIN = 50_000
"""The longest command that a `*` allows. Splitting a long word takes quadratic time."""
BLANKS = " \t\n"
"""To a shell, any other white space is part of a word."""
SHELL_TOOLS = "Bash", "bash", "exec_command", "run_shell_command"
"""A `tool:` rule that denies an agent its shell also denies it our tools that run commands."""
FORBIDDEN = "This workspace's rules forbid it: {rule}"
_PLAIN = re.compile(r"""[\w @%+=:,./'"-]*""")
_PREFIXED = re.compile(r"(edit|read|tool|unsandboxed):\s*(.*?)\s*", re.IGNORECASE | re.DOTALL)
_COMMANDS = "run", "unsandboxed"


def allows(rules: Iterable[str], kind: Prefix, subjects: Sequence[str]) -> bool:
    found = patterns(rules, kind)
    covers = covers_command if kind in _COMMANDS else fnmatchcase
    return bool(subjects) and all(any(covers(s, p) for p in found) for s in subjects)


def denial(rules: Iterable[str], kind: Prefix, subjects: Sequence[str]) -> str | None:
    """The pattern that denies any of the subjects."""
    touches: Callable[[str, str], bool] = _touches_command if kind in _COMMANDS else _touches_path
    touches = fnmatchcase if kind == "tool" else touches
    return next((p for p in patterns(rules, kind) if any(touches(s, p) for s in subjects)), None)


def spelled(kind: Prefix, pattern: str) -> str | None:
    """The rule with this pattern, or None if no rule can hold it."""
    rule = pattern if kind == "run" else f"{kind}:{pattern}"
    is_whole = 0 < len(rule) <= MAX_RULE and rule.isprintable()
    return rule if is_whole and patterns([rule], kind) == [pattern] else None


def patterns(rules: Iterable[str], kind: Prefix) -> list[str]:
    """The rules of one kind, without their prefix."""
    split = ((rule, _PREFIXED.fullmatch(rule)) for rule in rules)
    if kind == "run":
        return [rule for rule, prefixed in split if not prefixed]
    found = [match[2] for _, match in split if match and match[1].lower() == kind]
    return [*map(os.path.expanduser, found)] if kind in ("edit", "read") else found


def _touches_path(path: str, pattern: str) -> bool:
    """Whether a denied pattern covers a path. A bare name counts in every folder, and so does any
    pattern outside the workspace, where a worktree's source has the same files."""
    path, pattern = path.casefold(), pattern.casefold().removeprefix("./").rstrip("/") or "*"
    is_anywhere = path.startswith("/") or "/" not in pattern or pattern.startswith("**/")
    pattern = pattern.removeprefix("**/")
    wanted = pattern, *([f"*/{pattern}"] if is_anywhere else [])
    return any(fnmatchcase(f"{path}/", form + below) for form in wanted for below in ("", "/*"))


def covers_command(command: str, pattern: str) -> bool:
    if (prefix := prefix_of(pattern)) is None:
        return command.strip(BLANKS) == pattern
    return _plain_words(command)[: len(prefix)] == prefix


@lru_cache(maxsize=1024)
def prefix_of(pattern: str) -> tuple[str, ...] | None:
    """The words before the final `*` of a command's pattern. None if it is an exact command."""
    with contextlib.suppress(ValueError):
        if pattern.endswith(" *"):
            return tuple(shlex.split(pattern[:-2])) or None
    return None


@lru_cache(maxsize=1)
def _plain_words(command: str) -> tuple[str, ...]:
    with contextlib.suppress(ValueError):
        if len(command) <= MAX_PLAIN and _PLAIN.fullmatch(command.strip(BLANKS)):
            return tuple(shlex.split(command))
    return ()


def _touches_command(command: str, pattern: str) -> bool:
    # A backslash joins two lines, though not at the end of a comment.
    readings = {command, command.replace("\\\n", "")}
    return any(_has_words(text, _words(pattern.removesuffix(" *"))) for text in readings)


def _has_words(command: str, wanted: list[str]) -> bool:
    words = iter(_words(command))
    if not wanted:
        return False
    for word in words:
        if any(fnmatchcase(name, wanted[0]) for name in (word, PurePosixPath(word).name)):
            return all(any(fnmatchcase(later, w) for later in words) for w in wanted[1:])
    return False


def _words(command: str) -> list[str]:
    return re.findall(r"[^\s;&|()<>`$]+", re.sub(r"""['"\\]""", "", command))
