"""Rules that answer a request for permission without asking anyone.

| Rule             | Stands for                                                     |
|------------------|----------------------------------------------------------------|
| `git status`     | exactly that command                                           |
| `git log *`      | that command with any further plain arguments                  |
| `edit:src/*`     | changes to these files of the workspace; `*` crosses folders   |
| `tool:NAME`      | any other tool, by the agent's name for it; `*` works          |

Allowing is strict, and never covers a chain, a redirection or an expansion that the rule does not
spell out. Denying is generous: the rule's words anywhere in the command are enough, and
there a `*` also works inside a word.
"""

import re
import shlex
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from glob import escape
from pathlib import PurePosixPath
from typing import Literal

Kind = Literal["run", "edit", "read", "tool"]

MAX_RULE = 200
_PLAIN = re.compile(r"""[\w @%+=:,./'"-]*""")


def allows(rules: Iterable[str], kind: Kind, subjects: Sequence[str]) -> bool:
    patterns = _patterns(rules, kind)
    covers = _covers_command if kind == "run" else fnmatchcase
    return bool(subjects) and all(any(covers(s, p) for p in patterns) for s in subjects)


def denial(rules: Iterable[str], kind: Kind, subjects: Sequence[str]) -> str | None:
    """The pattern that denies any of the subjects."""
    touches = _touches_command if kind == "run" else fnmatchcase
    return next((p for p in _patterns(rules, kind) if any(touches(s, p) for s in subjects)), None)


def narrowest(kind: Kind, subjects: Sequence[str]) -> str | None:
    """A rule for this one command or file. A whole tool is too much to allow with one click."""
    if kind == "tool" or len(subjects) != 1:
        return None
    rule = f"edit:{escape(subjects[0])}" if kind == "edit" else subjects[0].strip()
    is_narrow = not rule.endswith(" *") and allows([rule], kind, subjects)
    return rule if is_narrow and len(rule) <= MAX_RULE and "\n" not in rule else None


def _patterns(rules: Iterable[str], kind: Kind) -> list[str]:
    if kind == "run":
        return [rule for rule in rules if not rule.startswith(("edit:", "read:", "tool:"))]
    return [rule[5:].strip() for rule in rules if rule.startswith(f"{kind}:")]


def _covers_command(command: str, pattern: str) -> bool:
    if not pattern.endswith(" *"):
        return command.strip() == pattern
    try:
        words, start = shlex.split(command), shlex.split(pattern[:-2])
    except ValueError:
        return False
    return bool(_PLAIN.fullmatch(command.strip())) and words[: len(start)] == start


def _touches_command(command: str, pattern: str) -> bool:
    words, wanted = _words(command), _words(pattern.removesuffix(" *"))
    if not wanted:
        return False
    for start, word in enumerate(words):
        rest = iter(words[start + 1 :])
        is_program = any(fnmatchcase(each, wanted[0]) for each in (word, PurePosixPath(word).name))
        if is_program and all(any(fnmatchcase(each, w) for each in rest) for w in wanted[1:]):
            return True
    return False


def _words(command: str) -> list[str]:
    return re.findall(r"[^\s;&|()<>`$]+", re.sub(r"""['"\\]""", "", command))
