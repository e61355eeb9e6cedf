"""Joins the commands of a repository's projects into one proposal."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bot.cli.setup.proposals import tools
from bot.cli.setup.proposals.folders import Folder

MAX_FOLDERS = 4
"""A language with more projects than this has a collection, and nobody works on all at once."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    setup: str
    check: str
    allow: tuple[str, ...]
    """Exact commands. An argument can make a test runner do anything, as `go test -exec` does."""
    sandboxed_allow: tuple[str, ...]
    """The same commands with any arguments, and committing."""


def propose(folders: Mapping[str, Folder]) -> Proposal:
    """A project at the top speaks for those of its language below it, and a task for them all."""
    top, projects = folders[""], []
    for language in tools.LANGUAGES:
        found = {name: commands for name in folders if (commands := language(folders[name]))}
        if at_top := found.pop("", None):
            projects.append(("", at_top))
            # One with nothing to check only holds tools, such as a formatter.
            is_whole = at_top.check or at_top.has_members
            found = {name: it for name, it in found.items() if it.check and not is_whole}
        projects += found.items() if len(found) <= MAX_FOLDERS else ()
    tasks = tools.tasks(top) or tools.Commands()
    chores = [
        (name, line)
        for name, commands in (("", tasks), *projects)
        for line in filter(None, (commands.check, *commands.others))
    ]
    prefixes = [(name, re.sub(r" \.(/\.\.\.)?$", "", line) + " *") for name, line in chores]
    return Proposal(
        setup=tasks.setup or _chain((name, commands.setup) for name, commands in projects),
        check=tasks.check or _chain((name, commands.check) for name, commands in projects),
        allow=_rules(chores),
        sandboxed_allow=(*_rules(prefixes), "git add *", "git commit *"),
    )


def _rules(commands: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """Rules are written from the top, so one with a path in it would not apply in a folder."""
    return tuple(dict.fromkeys(line for name, line in commands if not (name and "/" in line)))


def _chain(commands: Iterable[tuple[str, str]]) -> str:
    return " && ".join(
        f"(cd {name} && {line})" if name else line for name, line in commands if line
    )
