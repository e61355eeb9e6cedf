"""Turns the blanks of a `run` step into variables, so that no value is ever read as shell text."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from bot.base.shell_grammar import SHELLS, parse, text_of
from bot.config.workflows import blanks

if TYPE_CHECKING:
    from tree_sitter import Node

_STAND_IN = "crewline_blank_{}_"
_SCRIPT_OPTION = re.compile(r"-[A-Za-z]*[ce]|--(eval|command)")
_INTERPRETER = re.compile(rf"{'|'.join(SHELLS)}|fish|python[\d.]*|node|deno|bun|perl|ruby|php")
_TAKE_SCRIPTS = "eval", "trap", "let", "ssh"
_COMPARES_NUMBERS = re.compile(r"\[\[.*\s-(eq|ne|lt|le|gt|ge|v)\s", re.DOTALL)
"""Where `sh` is bash, it reads such operands as arithmetic, which can run commands."""
_ARITHMETIC = "arithmetic_expansion", "subscript", "c_style_for_statement"


def variable_for(name: str) -> str:
    """The variable of an input, or with a dot in the name, of a step's result."""
    return f"{'STEP' if '.' in name else 'INPUT'}_{name.replace('.', '_').upper()}"


def bind(command: str, full_name: Callable[[str], str | None]) -> tuple[str, list[str]]:
    """The script to run, and the names that it reads. Raises `ValueError` for an unsafe blank."""
    names: list[str] = []

    def stand_in(name: str) -> str | None:
        if not (known := full_name(name)):
            return None
        names.append(known)
        return _STAND_IN.format(len(names))

    script = blanks.fill(command, stand_in)
    root, written = parse(script) if names else None, script.encode()
    for number, name in enumerate(names, 1):
        assert root
        mark = _STAND_IN.format(number)
        start = written.index(mark.encode())
        node = root.descendant_for_byte_range(start, start + len(mark))
        assert node
        variable = variable_for(name)
        if root.has_error:
            raise ValueError("this is not a valid shell command; check its quotes and brackets")
        if _is_code(node) or written[start - 1 : start] == b"\\":
            raise ValueError(
                f"here the value of {{{name}}} would be run as code; "
                f"have the program read the variable {variable} instead"
            )
        script = script.replace(mark, _quoted(node, f"${{{variable}}}"))
    return script, names


def _quoted(node: "Node", reference: str) -> str:
    """A reference that gives exactly one word, in whatever quotes it stands."""
    for around in _outwards(node):
        if around.type == "raw_string":
            return f"'\"{reference}\"'"
        if around.type in ("string", "heredoc_body"):
            return reference
        if around.type in ("command_substitution", "process_substitution"):
            break
    return f'"{reference}"'


def _is_code(node: "Node") -> bool:
    for around in _outwards(node):
        if around.type in (*_ARITHMETIC, "command_name", "ansi_c_string"):
            return True
        if around.type == "heredoc_redirect" and _is_script(around):
            return True
        if around.type == "test_command" and _COMPARES_NUMBERS.match(text_of(around)):
            return True
        inside = around.parent.type if around.parent else ""
        if inside == "command" and _is_script_argument(around):
            return True
        if inside == "pipeline" and _feeds_a_shell(around):
            return True
    return False


def _is_script(heredoc: "Node") -> bool:
    """Whether a here-document goes to an interpreter, or is quoted and so reads no variable."""
    start = next(child for child in heredoc.children if child.type == "heredoc_start")
    command = heredoc.parent and heredoc.parent.child_by_field_name("body")
    programs = map(_program, command.children if command else ())
    return bool({*"'\"\\"} & {*text_of(start)}) or any(map(_runs_scripts, programs))


def _is_script_argument(argument: "Node") -> bool:
    assert argument.parent
    before = [word for word in argument.parent.children if word.end_byte <= argument.start_byte]
    programs = [*map(_program, before)]
    if any(word.type == "command_name" and _program(word) in _TAKE_SCRIPTS for word in before):
        return True
    options = takewhile(lambda word: word.startswith("-"), map(text_of, reversed(before)))
    return any(map(_SCRIPT_OPTION.fullmatch, options)) and any(
        map(_INTERPRETER.fullmatch, programs)
    )


def _feeds_a_shell(command: "Node") -> bool:
    """Whether a later command of its pipeline is a shell that is given no script."""
    assert command.parent
    later = (each for each in command.parent.children if each.start_byte > command.start_byte)
    return any(
        words[-1] in SHELLS
        for each in later
        if (words := [word for word in map(_program, each.children) if not word.startswith("-")])
    )


def _runs_scripts(program: str) -> bool:
    return program in _TAKE_SCRIPTS or bool(_INTERPRETER.fullmatch(program))


def _program(word: "Node") -> str:
    return PurePosixPath(text_of(word)).name


def _outwards(node: "Node | None") -> Iterator["Node"]:
    while node:
        yield node
        node = node.parent
