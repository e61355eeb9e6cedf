"""Rules that answer a request for permission without asking anyone.

| Rule                  | Stands for                                                     |
|-----------------------|----------------------------------------------------------------|
| `git status`          | exactly that command                                           |
| `git log *`           | that command with any further plain arguments                  |
| `unsandboxed:COMMAND` | such a command, run outside the agent's own sandbox            |
| `edit:src/*`          | changes to these files of the workspace; `*` crosses folders   |
| `read:*.env`          | reading these files, with a tool, a search or a command        |
| `tool:NAME`           | any other tool, by the agent's name for it; `*` works          |

Allowing is strict, and never covers a chain, a redirection or an expansion that the rule does not
spell out. Denying is generous: the rule's words anywhere in the command are enough, and there a `*`
also works inside a word. A denied path is found in any case, and with all that is under it.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import escape
from pathlib import PurePosixPath
from typing import Literal

Kind = Literal["run", "edit", "read", "tool"]
Prefix = Kind | Literal["unsandboxed"]

MAX_RULE = 200
MAX_PLAIN = 50_000
"""The longest command that a `*` allows. Splitting a long word takes quadratic time."""
FORBIDDEN = "This workspace's rules forbid it: {rule}"
_PLAIN = re.compile(r"""[\w @%+=:,./'"-]*""")
_PREFIXED = re.compile(r"(edit|read|tool|unsandboxed):\s*(.*?)\s*", re.IGNORECASE | re.DOTALL)
_COMMANDS = "run", "unsandboxed"


def allows(rules: Iterable[str], kind: Prefix, subjects: Sequence[str]) -> bool:
    found = patterns(rules, kind)
    covers = _covers_command if kind in _COMMANDS else fnmatchcase
    return bool(subjects) and all(any(covers(s, p) for p in found) for s in subjects)


def denial(rules: Iterable[str], kind: Prefix, subjects: Sequence[str]) -> str | None:
    """The pattern that denies any of the subjects."""
    touches: Callable[[str, str], bool] = _touches_command if kind in _COMMANDS else _touches_path
    touches = fnmatchcase if kind == "tool" else touches
    return next((p for p in patterns(rules, kind) if any(touches(s, p) for s in subjects)), None)


def narrowest(kind: Prefix, subjects: Sequence[str]) -> str | None:
    """A rule for this one command or file. A whole tool is too much to allow with one click."""
    if kind == "tool" or len(subjects) != 1:
        return None
    rule = subjects[0].strip() if kind in _COMMANDS else escape(subjects[0])
    rule = rule if kind == "run" else f"{kind}:{rule}"
    is_narrow = not rule.endswith(" *") and allows([rule], kind, subjects)
    return rule if is_narrow and len(rule) <= MAX_RULE and rule.isprintable() else None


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


def _covers_command(command: str, pattern: str) -> bool:
    if not pattern.endswith(" *"):
        return command.strip() == pattern
    try:
        words, start = _plain_words(command), shlex.split(pattern[:-2])
    except ValueError:
        return False
    return words is not None and words[: len(start)] == start


@lru_cache(maxsize=1)
def _plain_words(command: str) -> list[str] | None:
    is_plain = len(command) <= MAX_PLAIN and _PLAIN.fullmatch(command.strip())
    return shlex.split(command) if is_plain else None


def _touches_command(command: str, pattern: str) -> bool:
    words, wanted = iter(_words(command)), _words(pattern.removesuffix(" *"))
    if not wanted:
        return False
    for word in words:
        if any(fnmatchcase(name, wanted[0]) for name in (word, PurePosixPath(word).name)):
            return all(any(fnmatchcase(later, w) for later in words) for w in wanted[1:])
    return False


def _words(command: str) -> list[str]:
    return re.findall(r"[^\s;&|()<>`$]+", re.sub(r"""['"\\]""", "", command))
