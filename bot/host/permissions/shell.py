"""Which files a shell command reads, searches and writes, as far as its words say."""

import contextlib
import glob
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from bot.base.shell_grammar import SHELLS, parse, text_of
from bot.host.permissions import chains

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_NESTING = 4
MAX_MATCHES = 10_000
"""The most files that one wildcard is expanded to."""
MAX_PIPES = 3000
"""The parser takes quadratic memory for a long pipeline with a mistake in it."""

_WRAPPERS = {"sudo", "env", "command", "exec", "time", "nice", "nohup", "timeout", "xargs"}
_READ_NOTHING = {"ls", "stat", "test", "du", "echo", "printf", "mkdir", "touch", "find"}
_WRITERS = {"tee", "touch", "rm", "mv", "truncate"}
_SKIP_HIDDEN = {"rg", "ag"}
_ALWAYS_RECURSIVE = {*_SKIP_HIDDEN, "ack", "rgrep", "tar", "zip", "rsync"}
_MAY_RECURSE = {"grep", "egrep", "fgrep", "diff", "cp", "scp"}
_RECURSIVE_FLAG = re.compile(
    r"-(?=[a-zA-Z]*[rRa])\w+|--((dereference-)?recursive|archive)|.*recurse"
)
_HIDDEN_FLAG = re.compile(r"-(?=[a-zA-Z]*[ug.]).*|--(hidden|unrestricted|i?glob).*")
_TAKES_NAMES = re.compile(r"\b(xargs|parallel|read|(ba|z)?sh)\b")
_PIECE = re.compile(r"[\w.~/+-]+")


class Uncheckable(Exception):
    """A command is too much work to check. The message says why, to the model."""


@dataclass(frozen=True, slots=True)
class Search:
    """A command reads all that is under a folder, except what it is told to skip."""

    folder: Path
    skipped: tuple[str, ...]

    def reaches(self, path: Path) -> bool:
        below = path.relative_to(self.folder).parts
        return not any(fnmatchcase(part, pattern) for part in below for pattern in self.skipped)


@dataclass(slots=True)
class Footprint:
    folder: Path
    """Where the command has got to with `cd`."""
    reads: list[Path] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    writes: list[Path] = field(default_factory=list)

    def add(self, script: str, depth: int = 0) -> None:
        """Add the files that a script touches. Blocks."""
        if parts := chains.read(script, self.folder):
            self._add_chain(parts, depth)
        else:
            self._add_nodes(script, depth)

    def _add_chain(self, parts: list[chains.Part], depth: int) -> None:
        """Add each part in every folder that it may run in, just as allow rules see it."""
        for number, part in enumerate(parts, 1):
            fed = takewhile(lambda later: later.is_piped, parts[number:])
            is_fed_onward = any(_TAKES_NAMES.search(later.text) for later in fed)
            for folder in part.folders:
                self.folder = folder
                for assignment in takewhile(chains.ASSIGNMENT.match, part.words):
                    self.reads += self._expand(assignment.partition("=")[2])
                self._command([*part.words], is_fed_onward, depth)

    def _add_nodes(self, script: str, depth: int) -> None:
        """Add what can be made out of a script that is no chain."""
        for node in _nodes(script):
            match node.type:
                case "command":
                    words = [node.child_by_field_name("name")]
                    words += node.children_by_field_name("argument")
                    self._command([*map(_word, words)], _is_fed_onward(node), depth)
                case "file_redirect":
                    is_input = "<" in text_of(node.children[0]) + text_of(node.children[1])
                    target = self._expand(_word(node.child_by_field_name("destination")))
                    (self.reads if is_input else self.writes).extend(target)
                case "for_statement" | "variable_assignment":
                    for value in node.children_by_field_name("value"):
                        self.reads += self._expand(_word(value))
                case "heredoc_body" if not _is_copied(node):
                    self._mentions(text_of(node))

    def _command(self, words: list[str], is_fed_onward: bool, depth: int) -> None:
        while len(words) > 1 and re.fullmatch(r"-.*|\w+=.*|\d+\w?", words[0]):
            words = words[1:]  # A wrapper's own arguments.
        program, arguments = Path(words[0]).name, words[1:]
        if program in _WRAPPERS and arguments:
            self._command(arguments, is_fed_onward, depth)
            return
        operands = [self._expand(word) for word in arguments if not word.startswith("-")]
        named = [path for paths in operands for path in paths]
        if program in ("cd", "pushd"):
            self.folder = named[0] if named else Path.home()
            self.reads += named
            return
        if program == "eval" and depth < MAX_NESTING:
            self.add(" ".join(arguments), depth + 1)
        if program in SHELLS and depth < MAX_NESTING:
            start = self.folder
            for argument in arguments:
                self.add(argument, depth + 1)
            self.folder = start
        is_in_place = program == "sed" and any(re.match("-i|--in-place", a) for a in arguments)
        self.writes += named if program in _WRITERS or is_in_place else []
        self.writes += named[-1:] if program == "cp" else []
        acts_on_names = is_fed_onward or any(word.startswith("-exec") for word in arguments)
        if program not in _READ_NOTHING or acts_on_names:
            self._read(program, arguments, named)

    def _read(self, program: str, arguments: list[str], named: list[Path]) -> None:
        skipped = [a.partition("=")[2] for a in arguments if re.match("--exclude(-dir)?=", a)]
        self.reads += (path for path in named if " " not in path.name or os.path.lexists(path))
        for argument in arguments:
            if not argument.startswith("--exclude"):
                self._mentions(argument)
        if _is_recursive(program, arguments):
            if program in _SKIP_HIDDEN and not any(map(_HIDDEN_FLAG.fullmatch, arguments)):
                skipped.append(".*")
            # The first operand of a search is its pattern, which may be named like a file.
            places = named[1:] if program.endswith(("grep", "rg", "ag", "ack")) else named
            existing = [*filter(os.path.exists, places)] or [self.folder]
            self.searches += (Search(p, tuple(skipped)) for p in existing if os.path.isdir(p))  # noqa: PTH112

    def _mentions(self, text: str) -> None:
        """Files that are named inside a word, as in `--file=x`, `HEAD:x` or `open('x')`."""
        for piece in set(_PIECE.findall(text)):
            self.reads += filter(os.path.isfile, self._expand(piece))

    def _expand(self, word: str) -> list[Path]:
        word = re.sub(r"^\$\{?HOME\b\}?", "~", re.sub(r"^\$(\{?PWD\b\}?|\(pwd\))", ".", word))
        word = os.path.expanduser(word.replace("\0", ""))  # noqa: PTH111
        return [self.folder / match for match in self._matches(word) or [word] if match]

    def _matches(self, pattern: str) -> list[str]:
        """Expand wildcards level by level, since each level may multiply the work."""
        found = [""]
        for level in re.findall("[^/]*/|[^/]+", pattern) if glob.has_magic(pattern) else [pattern]:
            if len(found) > MAX_MATCHES:
                raise Uncheckable(f"{pattern} covers too many folders")
            wanted = (glob.escape(start) + level for start in found)
            matches = (glob.iglob(path, root_dir=self.folder) for path in wanted)  # noqa: PTH207
            found = [*islice(chain.from_iterable(matches), MAX_MATCHES + 1)]
        return found


def footprint(command: str, folder: Path) -> Footprint:
    """Find the files that a command reads, searches and writes. Blocks, and may raise
    `Uncheckable`."""
    found = Footprint(folder)
    found.add(command)
    return found


def simple_commands(script: str) -> list[str]:
    """Each program that a script runs, with its arguments, as written. Raises `Uncheckable`."""
    return [text_of(node) for node in _nodes(script) if node.type == "command"]


def _is_recursive(program: str, arguments: list[str]) -> bool:
    if program in _MAY_RECURSE:
        return any(map(_RECURSIVE_FLAG.fullmatch, arguments))
    return program in {*_ALWAYS_RECURSIVE, "find"} or (program == "git" and "grep" in arguments[:3])


def _is_fed_onward(command: "Node") -> bool:
    """Whether a command's output becomes another command's arguments."""
    outer = command.parent
    while outer and outer.type in ("redirected_statement", "list"):
        outer = outer.parent
    if outer and outer.type == "pipeline":
        return bool(_TAKES_NAMES.search(text_of(outer)))
    return bool(outer and outer.type == "command_substitution")


def _is_copied(heredoc: "Node") -> bool:
    """Whether a here-document is a file's new text, and not a program."""
    return bool(re.match(r"(cat|tee)\b", text_of(heredoc.parent and heredoc.parent.parent)))


def _nodes(script: str) -> Iterator["Node"]:
    """Parse a script, and yield its nodes in the order in which they are written."""
    if script.count("|") > MAX_PIPES:
        raise Uncheckable("This command has too many `|` characters")
    ahead = [parse(script)]
    while ahead:
        yield (node := ahead.pop())
        ahead += reversed(node.named_children)


def _word(node: "Node | None") -> str:
    """A word of a command without its quotes."""
    with contextlib.suppress(ValueError):
        return " ".join(shlex.split(text_of(node)))
    return text_of(node)
