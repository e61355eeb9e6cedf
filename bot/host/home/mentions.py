"""Finds the files that a user's settings name, which a sandbox must show too. It all blocks."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from string import Template

from bot.host.system.site import Site

_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()<>=])+""")
_PART = re.compile(r"""[^\s;&|()<>=]+""")
_INTERPRETER = re.compile(r"\.|source|(ba|z|da)?sh|python[\d.]*|node|bun|ruby|perl|awk")
_SCRIPTS = ".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"


def named(path: str, folder: Path) -> Path:
    """A path as it is written in a file of this folder."""
    return Path(os.path.normpath(folder / os.path.expanduser(path)))  # noqa: PTH111 (never raises)


def files_in_commands(settings: object, variables: Mapping[str, str]) -> Iterator[Path]:
    """The programs and scripts in each `command` among these settings.

    Other files are left out, since a command may well read a token from one.
    """
    if isinstance(settings, dict) and isinstance(command := settings.get("command"), str):
        text = Template(command).safe_substitute(variables, HOME=Path.home())
        # A quoted word may be a path with spaces, or a command of its own.
        yield from _programs([_unquoted(word) for word in _WORD.findall(text)])
        yield from _programs(_PART.findall(_unquoted(text)))
    elif isinstance(settings, dict | list):
        for inner in settings.values() if isinstance(settings, dict) else settings:
            yield from files_in_commands(inner, variables)


def _unquoted(text: str) -> str:
    return re.sub(r"""['"\\]""", "", text)


def _programs(words: list[str]) -> Iterator[Path]:
    for before, word in pairwise(["", *(word for word in words if not word.startswith("-"))]):
        path = named(word, Path("/"))
        if word.startswith(("/", "~")) and os.path.isfile(path):  # noqa: PTH113 (never raises)
            is_script = path.suffix in _SCRIPTS or _INTERPRETER.fullmatch(Path(before).name)
            if is_script or os.access(path, os.X_OK):
                yield path


def script_of(command: Sequence[str]) -> list[Path]:
    """The script that a command gives its interpreter, after any options."""
    first = Path(next((word for word in command[1:] if not word.startswith("-")), ""))
    return [first] if first.is_absolute() and first.suffix in _SCRIPTS else []


def showing(site: Site, paths: Iterable[Path], overlays: Mapping[Path, str] | None = None) -> Site:
    """The site, with these files of the user's readable in its sandbox, some with other texts."""
    if not (sandbox := site.sandbox):
        return site
    had = sandbox.furniture
    furniture = replace(
        had, shown=[*had.shown, *paths], overlays={**had.overlays, **(overlays or {})}
    )
    return replace(site, sandbox=replace(sandbox, furniture=furniture))
