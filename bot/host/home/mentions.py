"""Finds the files that a user's settings name, which a sandbox must show too. It all blocks."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import Template

from bot.host.system.site import Site

_WORD = re.compile(r"""[^\s;&|()<>=]+""")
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
        for word in _WORD.findall(re.sub("['\"]", "", text)):
            path = named(word, Path("/"))
            is_program = path.suffix in _SCRIPTS or os.access(path, os.X_OK)
            if word.startswith(("/", "~")) and is_program and os.path.isfile(path):  # noqa: PTH113
                yield path
    elif isinstance(settings, dict | list):
        for inner in settings.values() if isinstance(settings, dict) else settings:
            yield from files_in_commands(inner, variables)


def script_of(command: Sequence[str]) -> list[Path]:
    """The script that a command gives its interpreter, after any options."""
    first = Path(next((word for word in command[1:] if not word.startswith("-")), ""))
    return [first] if first.is_absolute() and first.suffix in _SCRIPTS else []


def showing(site: Site, paths: Iterable[Path]) -> Site:
    """The site, with these files of the user's readable in its sandbox."""
    if not (sandbox := site.sandbox):
        return site
    furniture = replace(sandbox.furniture, shown=[*sandbox.furniture.shown, *paths])
    return replace(site, sandbox=replace(sandbox, furniture=furniture))
