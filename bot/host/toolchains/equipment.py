"""Adds the user's tools to what a sandbox has. Everything here blocks."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from bot.host.system import mounts
from bot.host.system.mounts import Furniture
from bot.host.system.sandbox import PATH_COPY, Bubblewrap
from bot.host.system.site import Site
from bot.host.system.symlinks import real
from bot.host.toolchains.git_settings import copy_git_settings
from bot.host.toolchains.installations import show_program, show_project, show_search_path
from bot.host.toolchains.managers import show_managers
from bot.host.toolchains.settings import copy_settings
from bot.host.toolchains.survey import Survey
from bot.host.toolchains.trust import mirrors_of
from bot.link.environment import CERTIFICATES, FOR_TOOLS, TOOL_CHOICES, pick

_RELEVANT = "HOME", "PATH", "XDG_*", *CERTIFICATES, *FOR_TOOLS
_PROFILE = f'PATH="${{{PATH_COPY}:-$PATH}}"\n'
_RECORD = ".crewline-settings"
"""In a session's home: a checksum of each copy of the user's settings that was put there."""


def equip(sandbox: Bubblewrap, env: Mapping[str, str]) -> Furniture:
    """A sandbox's furniture for a program that is given the variables `env`.

    A sandbox with a network runs the user's work, and gets their tools. One without runs the
    host's own git, and gets only git's settings, unless it has a home that an agent may be using.
    """
    if not sandbox.network and sandbox.home:
        return sandbox.furniture
    environ = frozenset(pick({**os.environ, **env}, _RELEVANT).items())
    find = _find_tools if sandbox.network else copy_git_settings
    latest = _latest(find, environ, distrusted := _distrusted(sandbox))
    if not ((survey := latest[0]) and survey.is_current):
        find(survey := Survey(dict(environ), distrusted))
        latest[0] = survey
    files = _changed(survey, sandbox.home) if sandbox.home else survey.files
    furniture = _merged(survey, sandbox.furniture)
    return replace(furniture, files={**files, **furniture.files}, variables=survey.variables)


def with_programs(
    site: Site, commands: Iterable[tuple[str, Sequence[str]]], env: Mapping[str, str]
) -> Site:
    """The site, with the code that these commands run. Each is a working folder and its words."""
    if not (sandbox := site.sandbox):
        return site
    survey = Survey({**os.environ, **env}, _distrusted(sandbox))
    for folder, (name, *arguments) in commands:
        program = shutil.which(name, path=survey.environ.get("PATH")) or name
        for flag, word in pairwise(("--directory", folder, program, *arguments)):
            flag, _, word = word.partition("=") if word.startswith("--") else (flag, "", word)
            if (path := Path(folder, word)).is_absolute():
                is_project = flag in ("--directory", "--project", "--prefix")
                (show_project if is_project else show_program)(survey, path)
    return replace(site, sandbox=replace(sandbox, furniture=_merged(survey, sandbox.furniture)))


@lru_cache(maxsize=16)
def _latest(
    find: Callable[[Survey], None], environ: frozenset[tuple[str, str]], distrusted: frozenset[str]
) -> list[Survey | None]:
    """A list of one, in which the caller keeps the latest survey for these arguments."""
    return [None]


def _distrusted(sandbox: Bubblewrap) -> frozenset[str]:
    """The folders that agents may write. They are alike for all sessions, which share a survey."""
    found = mounts.distrusted(sandbox.ours[0], sandbox.mounts, [*map(real, sandbox.hidden)])
    return frozenset(map(str, (*found, *map(real, sandbox.ours))))


def _find_tools(survey: Survey) -> None:
    show_managers(survey)
    show_search_path(survey)
    copy_settings(survey)
    survey.mirrors += mirrors_of(survey)
    copy_git_settings(survey)
    survey.files[survey.home / ".profile"] = _PROFILE
    survey.variables |= pick(survey.environ, TOOL_CHOICES)
    if "RUSTUP_HOME" in survey.variables or "CARGO_HOME" in survey.environ:
        survey.variables["CARGO_HOME"] = str(survey.home / ".cargo")


def _changed(survey: Survey, home: Path) -> dict[Path, str | None]:
    """The copies that a home lacks. What a session made of one stays until the user changes it."""
    try:
        had = Site(home, home).read(_RECORD, limit=2**16).decode(errors="replace").splitlines()
    except OSError:
        had = []
    changed: dict[Path, str | None] = {}
    record = []
    for path, text in survey.files.items():
        line = f"{zlib.crc32(text.encode(errors='replace')) if text else ''} {path}"
        record.append(line)
        if line not in had and (text or had):
            changed[path] = text
    return {**changed, survey.home / _RECORD: "\n".join(record)} if changed else {}


def _merged(survey: Survey, furniture: Furniture) -> Furniture:
    return replace(
        furniture,
        shown=(*survey.shown, *furniture.shown),
        covered=(*({*survey.covered} - survey.files.keys()), *furniture.covered),
        mirrors=(*survey.mirrors, *furniture.mirrors),
    )
