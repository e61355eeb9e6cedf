"""Reads a shell command as a chain of programs, each with words that are known before it runs.

A chain joins its parts with `&&`, `||`, `;`, `|` or new lines, and may group them in parentheses.
Output may be redirected as in `2>&1`, or to /dev/null. A command with anything else is no chain.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile, islice
from pathlib import Path
from typing import TYPE_CHECKING

from bot.base import shell_grammar
from bot.host.system.symlinks import real

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_LENGTH = 10_000
MAX_PARTS = 100
MAX_PIPES = 500
"""Quoted or not. A longer pipeline with a mistake in it is slow to parse."""
MAX_FOLDERS = 16

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=", re.ASCII)
_QUOTED = r"""'[^']*'|"(?:[^"\\$`]|\\[^\n])*\$?"|\\[^\n]"""
_WORD = re.compile(rf"(?![~#^])(?:[\w@%+=:,./#^-]|(?<![=:])~|{_QUOTED})+")
_PATTERN = re.compile(rf"(?!#)(?:[\w@%+=:,./#^~*?!\[\]-]|{_QUOTED})+")
_REDIRECTION = re.compile(r"[12]?(>&[12]|>>? ?/dev/null)")
_BLANK = re.compile(r"([ \t\n]|(?<=[ \t])\\\n)*")
OPERATORS = {"&&": "&&", "||": "||", ";": ";", "\n": ";", "|": "|", "|&": "|"}
_BRANCHES = {"program", "list", "pipeline", "subshell", "redirected_statement", "command"}
_BRANCHES |= {"declaration_command", "unset_command"}
_KEYWORDS = {"if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case"}
_KEYWORDS |= {"esac", "select", "function", "coproc"}
# These builtins evaluate the index in a name such as 'a[$(rm x)]', although it is quoted.
_TAKE_NAMES = {"test", "printf", "read", "let", "wait", "unset", "mapfile", "readarray"}
_TAKE_NAMES |= {"declare", "typeset", "local", "export", "readonly"}


@dataclass(frozen=True, slots=True)
class Part:
    text: str
    """As it is written, without its redirections."""
    words: tuple[str, ...]
    """Without their quotes. Assignments such as `CI=1` come first."""
    is_piped: bool
    """Its input is the output of the part before it."""
    folders: frozenset[Path]
    """Each folder that it may run in, since a `cd` before it may have been skipped."""

    @property
    def destinations(self) -> frozenset[Path]:
        """Where a `cd` may lead. Empty for any other program."""
        if self.words[0] != "cd":
            return frozenset()
        paths = [folder / self.words[1] for folder in self.folders]
        # The shell takes `link/..` as written, and follows the link only if that fails.
        followed = [real(path) for path in paths if ".." in Path(self.words[1]).parts]
        return frozenset((*(Path(os.path.normpath(path)) for path in paths), *followed))


class _NoChain(Exception):
    pass


def read(command: str, folder: Path) -> list[Part] | None:
    """The parts of a command that starts in a folder, or None if it is no chain."""
    try:
        parts = [*islice(_parts(_tokens(command, _WORD), real(folder)), MAX_PARTS + 1)]
    except (_NoChain, UnicodeError):
        return None
    return parts if 0 < len(parts) <= MAX_PARTS else None


def split(command: str) -> list[str] | None:
    """The tokens of a chain whose words may hold wildcards, or None if it is none."""
    try:
        return [*_tokens(command, _PATTERN)]
    except (_NoChain, UnicodeError):
        return None


def unquote(word: str) -> str:
    return re.sub(_QUOTED, _unquoted, word)


def _tree(command: str) -> "Node":
    is_fit = len(command) <= MAX_LENGTH and command.count("|") <= MAX_PIPES and "\0" not in command
    if not is_fit or (root := shell_grammar.parse(command)).has_error:
        raise _NoChain
    return root


def _tokens(command: str, word: re.Pattern[str]) -> Iterator[str]:
    """The words, operators and parentheses of a command, as they are written.

    The grammar is more lenient than the shell, and sometimes reads on past the end of a line. So
    what lies between its tokens is checked too, and its grouping of them is not used.
    """
    source, end, root = command.encode(), 0, _tree(command)
    ahead, last = [root], "\n"
    while ahead:
        node = ahead.pop()
        if node.type in _BRANCHES:
            ahead += reversed(node.children)
            continue
        gap, token = source[end : node.start_byte].decode(), shell_grammar.text_of(node)
        is_apart = gap or {last, token} & {*OPERATORS, "(", ")"} or token.startswith(">")
        if not (is_apart and _BLANK.fullmatch(gap)) or last + gap + token == "((":
            raise _NoChain
        if "\n" in gap.replace("\\\n", ""):
            yield "\n"
        if token in (*OPERATORS, "(", ")") or word.fullmatch(token):
            yield token
        elif not (_REDIRECTION.fullmatch(token) or re.fullmatch("#.*", token)):
            raise _NoChain
        if not gap and token.startswith(">") and last.isdigit():
            raise _NoChain
        end, last = node.end_byte, token
    if source[end:].strip(b" \t\n"):
        raise _NoChain
    yield "\n"


@dataclass(slots=True)
class _Position:
    """The folders that the shell may be in."""

    current: frozenset[Path]
    """While the present pipeline runs."""
    after_success: frozenset[Path] = frozenset()
    after_failure: frozenset[Path] = frozenset()

    def stay(self) -> None:
        self.after_success |= self.current
        self.after_failure |= self.current

    def run(self, part: Part) -> None:
        entered = part.destinations
        self.after_success |= entered or self.current
        if not (entered and all(os.access(f"{path}/.", os.X_OK) for path in entered)):
            self.after_failure |= self.current

    def advance(self, operator: str) -> None:
        good, bad, none = self.after_success, self.after_failure, frozenset[Path]()
        match operator:
            case "&&":
                self.current, self.after_success = good, none
            case "||":
                self.current, self.after_failure = bad or good, none
            case ";":
                self.current, self.after_success, self.after_failure = good | bad, none, none
        if len(self.current) > MAX_FOLDERS:
            raise _NoChain


def _parts(tokens: Iterator[str], start: Path) -> Iterator[Part]:
    written: list[str] = []
    shells, previous = [_Position(frozenset([start]))], ";"
    for token in tokens:
        if token not in (*OPERATORS, ")"):
            if previous == ")" or (token == "(" and written):
                raise _NoChain
            if token == "(":
                shells.append(_Position(shells[-1].current))
                previous = ";"
            else:
                written.append(token)
            continue
        operator = OPERATORS.get(token, token)
        if written:
            yield (part := _part(written, previous == "|", shells[-1].current))
            if part.destinations and "|" in (previous, operator):
                raise _NoChain
            shells[-1].run(part)
        elif previous != ")" and token == "\n":
            continue
        elif previous != ")" and (previous, token) != (";", ")"):
            raise _NoChain
        if token == ")":
            shells.pop()
            shells[-1].stay()
        shells[-1].advance(operator)
        written, previous = [], operator


def _part(written: list[str], is_piped: bool, folders: frozenset[Path]) -> Part:
    words = tuple(map(unquote, written))
    assignments = len(written) - len([*dropwhile(ASSIGNMENT.match, written)])
    match words[assignments:]:
        case ["cd", folder] if not assignments and not folder.startswith(("-", "+")):
            pass
        case [name, *_] if name in {"cd", "pushd", "popd", "eval", *_KEYWORDS} or "=" in name:
            raise _NoChain
        case ["builtin" | "command" | "time", *rest] if {"cd", "pushd", "popd"} & {*rest}:
            raise _NoChain
        case ["printf", option, *_] if option.startswith("-v"):
            raise _NoChain  # It sets a variable, such as PATH, for the parts after it.
        case [name, *rest] if name in _TAKE_NAMES and any("[" in word for word in rest):
            raise _NoChain
    return Part(" ".join(written), words, is_piped, folders)


def _unquoted(quoted: re.Match[str]) -> str:
    match quoted[0][0]:
        case "'":
            return quoted[0][1:-1]
        case '"':
            return re.sub(r'\\([$`"\\])', r"\1", quoted[0][1:-1])
    return quoted[0][1:]
