"""Finds a checkout's submodules and the work in them, from inside its sandbox if it has one."""

import os
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from bot.host.system.git import Git

MAX_DEPTH = 8
FILLED = "refs/crewline/filled"
"""In a submodule, the commit that we checked out, which no branch of its remote need hold."""

_GITLINK = "H 160000"
_NOT_OURS = "--not", "--remotes", "--glob=refs/crewline"
# A submodule keeps its repository here even after it has been emptied or removed.
_UNPUSHED = f"""
modules=$(git rev-parse --git-path modules) || exit
[ ! -d "$modules" ] || find "$modules" -type d -name objects -prune -exec sh -ec '
    for objects; do
        [ ! -e "$objects/../HEAD" ] || git --git-dir="$objects/.." --work-tree=. rev-list -1 \
            --ignore-missing HEAD refs/stash --branches {" ".join(_NOT_OURS)} --
    done' sh {{}} +
"""


@dataclass(frozen=True, slots=True)
class Submodule:
    name: str
    path: str
    """From the top of the repository that has it."""
    commit: str
    """The one that is staged for it there."""
    git: Git

    @property
    def is_filled(self) -> bool:
        return os.path.lexists(self.git.folder / ".git")


def are_used(folder: Path) -> bool:
    return os.path.lexists(folder / ".gitmodules")


async def of(git: Git) -> list[Submodule]:
    """A repository's own submodules, except those that a sparse checkout leaves out."""
    if not are_used(git.folder):
        return []
    options = "--file=.gitmodules", "--no-includes", "--null", "--get-regexp"
    found = await git.ask("config", *options, r"^submodule\..*\.path$") or ""
    entries = (entry.partition("\n") for entry in found.split("\0")[:-1])
    names = {path: key.removeprefix("submodule.").removesuffix(".path") for key, _, path in entries}
    paths = [f":(literal){path}" for path in names]
    staged = paths and await git.ask("ls-files", "-z", "-t", "--stage", "--", *paths)
    rows = (row.partition("\t") for row in (staged or "").split("\0"))
    return [
        Submodule(names[path], path, facts.split()[2], _inside(git, path))
        for facts, _, path in rows
        if facts.startswith(_GITLINK) and path in names
    ]


async def filled(git: Git, depth: int = MAX_DEPTH) -> AsyncIterator[tuple[str, Submodule]]:
    """Those that are checked out, nested ones included, each with its path from the top."""
    for submodule in await of(git) if depth else ():
        if submodule.is_filled:
            yield submodule.path, submodule
            async for path, nested in filled(submodule.git, depth - 1):
                yield f"{submodule.path}/{path}", nested


async def hold_work(git: Git, *, untouched: Collection[str]) -> bool:
    """Whether any has changes, a stash, or commits that its remote lacks."""
    async for path, submodule in filled(git):
        ours = [name.removeprefix(f"{path}/") for name in untouched if name.startswith(f"{path}/")]
        if await is_changed(submodule.git, untouched=ours):
            return True
    return bool(await git.run("sh", "-c", _UNPUSHED, kind="git", what="git rev-list"))


async def is_changed(
    git: Git, *, besides: Collection[str] = (), untouched: Collection[str] = ()
) -> bool:
    """`Git.is_dirty`, to which a submodule counts only if it is at another commit."""
    in_place = [
        submodule.path
        for submodule in await of(git)
        if submodule.is_filled and await submodule.git.ask("rev-parse", "HEAD") == submodule.commit
    ]
    harmless = {*untouched, *in_place}
    return await git.is_dirty("--ignore-submodules=none", besides=besides, untouched=harmless)


async def unpushed(git: Git, ref: str) -> list[str]:
    """Those for which a ref names a commit that was made in them, and that no remote has."""
    paths = []
    for submodule in await of(git):
        commit = submodule.is_filled and await git.ask("rev-parse", f"{ref}:{submodule.path}")
        if commit and await submodule.git.ask("rev-list", "-1", commit, *_NOT_OURS, "--"):
            paths.append(submodule.path)
    return paths


def _inside(git: Git, path: str) -> Git:
    return replace(git, site=replace(git.site, folder=git.folder / path, checkout=git.site.top))
