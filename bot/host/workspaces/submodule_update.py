"""Fills a checkout's submodules, and keeps them at the commits that it names.

One that the user has checked out in the workspace is copied from there, as a clone is: with its
remote's branches and its tags, and nothing that is unpushed. Git fetches any other by itself, so in
a sandbox without credentials.
"""

import asyncio
import contextlib
import logging
import time
from dataclasses import dataclass, field

from bot.host.system import packs, remotes
from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.workspaces import bases, intake, seeds, submodules
from bot.host.workspaces.networking import online
from bot.host.workspaces.submodules import FILLED, Submodule
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed

log = logging.getLogger(__name__)

DEADLINE = 10 * 60
"""Seconds for all of a checkout's submodules."""

_PLANT = """
git init --quiet --object-format="$1"
printf %s "$2" >>.git/config
[ -z "$3" ] || printf %s "$3" >.git/shallow
"""
_EMPTY = 'git read-tree -m -u "$(git hash-object -t tree /dev/null)" && rm .git'


@dataclass(frozen=True, slots=True)
class _Donor:
    """One of the user's repositories."""

    git: Git
    base: str | None
    """The commit that the workspace's base has of it, which any session may have."""


async def run(workspace: Workspace, site: Site, *, original: Git | None = None) -> tuple[str, ...]:
    """Returns the paths of those that were left empty. A fork gets its `original`'s commits."""
    if not submodules.are_used(site.top):
        return ()
    source, update = workspace.source().without_hooks(), _Update(time.monotonic() + DEADLINE)
    donor = _Donor(source, await bases.find(source, workspace.spec.base))
    git = Git(online(site.at_top(), workspace)).without_hooks()
    await update.all_of(git, donor, original, above=())
    return tuple(update.unfilled)


@dataclass(frozen=True, slots=True)
class _Update:
    ends_at: float
    unfilled: list[str] = field(default_factory=list)

    async def all_of(
        self, git: Git, donor: _Donor | None, original: Git | None, *, above: tuple[str, ...]
    ) -> None:
        if len(above) == submodules.MAX_DEPTH:
            return
        originals = await _filled_in(original) if original else {}
        donors = await _donors_in(donor) if donor else {}
        for submodule in await submodules.of(git):
            name, path = submodule.name, (*above, submodule.path)
            if donor and await donor.git.ask("config", f"submodule.{name}.update") == "none":
                continue
            inner = donors.get(name), originals[name].git if name in originals else None
            try:
                async with asyncio.timeout(self.ends_at - time.monotonic()):
                    await _update(git, submodule, *inner)
            except (Failed, TimeoutError) as error:
                log.warning("The submodule %s was not filled: %r", submodule.git.folder, error)
                self.unfilled.append("/".join(path))
                await _empty(submodule)
            if submodule.is_filled:
                await self.all_of(submodule.git, *inner, above=path)


async def _filled_in(git: Git) -> dict[str, Submodule]:
    return {found.name: found for found in await submodules.of(git) if found.is_filled}


async def _donors_in(donor: _Donor) -> dict[str, _Donor]:
    return {
        name: _Donor(
            found.git,
            donor.base and await donor.git.ask("rev-parse", f"{donor.base}:{found.path}"),
        )
        for name, found in (await _filled_in(donor.git)).items()
    }


async def _update(
    parent: Git, submodule: Submodule, donor: _Donor | None, original: Git | None
) -> None:
    git = submodule.git
    commit = await original("rev-parse", "--verify", "HEAD") if original else submodule.commit
    if not packs.OBJECT_ID.fullmatch(commit):
        raise Failed("git", "git rev-parse", commit[:200])
    if submodule.is_filled and await git.ask("rev-parse", "--verify", "HEAD") == commit:
        return
    if donor and not await _copy(parent, submodule, donor.git):
        donor = None
    if original:
        await _connect(parent, submodule, "--init")
        await packs.carry(commit, original, git)
    elif donor:
        await _bring(commit, donor, git)
    else:
        await _git_submodule(parent, submodule, "update", "--init")
        if not submodule.is_filled:  # Its entry in .gitmodules says that it is to stay empty.
            return
    await git("checkout", "--quiet", "--detach", "--no-recurse-submodules", commit)
    if not original or await original.ask("rev-parse", "--verify", FILLED) == commit:
        await git("update-ref", FILLED, commit)


async def _copy(parent: Git, submodule: Submodule, theirs: Git) -> bool:
    """Give a submodule a repository like the user's. False if that one lacks old files."""
    git, seed = submodule.git, await seeds.read(theirs, "HEAD^{commit}")
    if seed.is_partial:
        return False
    await _git_submodule(parent, submodule, "init")
    repository = await parent("rev-parse", "--git-path", f"modules/{submodule.name}")
    if submodule.is_filled or (parent.folder / repository).exists():
        await _connect(parent, submodule, "--no-fetch")
        return True
    settings = seed.settings if git.site.sandbox else seed.settings | await _addresses(theirs)
    facts = seed.object_format, seeds.as_config(settings), seed.shallow
    await git.run("sh", "-ec", _PLANT, "sh", *facts, kind="git", what="git init")
    await _git_submodule(parent, submodule, "absorbgitdirs")
    await packs.send(seed.refs.values(), theirs, git, shared=())
    await git.tell(
        (f"create {' '.join(ref)}" for ref in seed.refs.items()), "update-ref", "--stdin"
    )
    for name, target in seed.symbolic.items():
        await git("symbolic-ref", name, target)
    return True


async def _addresses(git: Git) -> dict[str, str]:
    """The remotes' addresses with their logins, which a worktree may have."""
    listed = await git.ask("config", "--local", "--get-regexp", r"^remote\..*\.url$") or ""
    return dict(line.partition(" ")[::2] for line in listed.splitlines())


async def _connect(parent: Git, submodule: Submodule, *options: str) -> None:
    """Have git give an empty submodule its repository, even if that lacks the commit."""
    try:
        if not submodule.is_filled:
            await _git_submodule(parent, submodule, "update", *options)
    except Failed:
        log.debug("The submodule %s lacks its commit", submodule.git.folder)
    if not submodule.is_filled:  # Git would act on the repository around it.
        raise Failed("git", "git submodule update", submodule.path)


async def _bring(commit: str, donor: _Donor, git: Git) -> None:
    """Copy a commit from the user's submodule. A sandbox gets none that is unpushed."""
    if await git.ask("cat-file", "-e", commit) is not None:
        return
    theirs = donor.git
    fetch = "fetch", "--quiet", "--no-recurse-submodules", await remotes.main_of(theirs)
    if git.site.sandbox and commit != donor.base:
        if not await _is_pushed(theirs, commit):
            await theirs(*fetch)
        if not await _is_pushed(theirs, commit):
            raise Failed("git", "git fetch", f"{commit} is on no branch of the remote.")
    for wanted in ((), (commit,)):  # Not every remote serves a commit by its id.
        if await theirs.ask("cat-file", "-e", commit) is None:
            await theirs(*fetch, *wanted)
    await packs.carry(commit, theirs, git)


async def _is_pushed(git: Git, commit: str) -> bool:
    return not await intake.not_reached(git, {commit}, await intake.public_tips(git))


async def _empty(submodule: Submodule) -> None:
    """Empty one that is at the wrong commit, or the next `git add` would stage that commit."""
    with contextlib.suppress(Failed):
        if submodule.is_filled and not await submodule.git("status", "--porcelain", "-uno"):
            await submodule.git.run("sh", "-c", _EMPTY, kind="git", what="git read-tree")


async def _git_submodule(parent: Git, submodule: Submodule, *arguments: str) -> None:
    await parent("submodule", "--quiet", *arguments, "--", f":(literal){submodule.path}")
