"""Turns a worktree into a clone where it stands. No file of the work is touched, only `.git`.

No confined program has been in the worktree yet, so the host's git may still run there.
"""

import asyncio
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.base import disk
from bot.host.system import packs
from bot.host.system.git import Git
from bot.host.system.symlinks import real
from bot.host.workspaces import bases, clones, seeds

_TIES = "commondir", "gitdir", "locked", "config.worktree", "FETCH_HEAD", "index.lock", "reftable"
"""What a worktree's own folder in the repository has, and a repository of its own must not."""
_STATE = "*HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH", "BISECT_*", "logs/HEAD", "refs/*/*"
_OPERATIONS = "rebase-merge/*", "rebase-apply/*", "sequencer/*"
_OF_CHECKOUT = (
    r"core\.(filemode|symlinks|ignorecase|autocrlf|eol|sparsecheckout|sparsecheckoutcone)"
    r"|submodule\..*\.(url|active)|submodule\.active"
)
"""The settings that a checkout's files depend on. Any others may hold a login."""
_OF_SUBMODULE = (
    rf"{_OF_CHECKOUT}|core\.(repositoryformatversion|bare)|extensions\..*"
    r"|remote\..*\.(url|fetch|promisor|partialclonefilter)|branch\..*\.(remote|merge)"
)
_ABBREVIATED_ID = re.compile(r"\b[0-9a-f]{7,64}\b")


def is_worktree(folder: Path) -> bool:
    return (folder / ".git").is_file()


async def convert(source: Git, folder: Path, *, branch: str, base: str) -> None:
    """Give a worktree a repository of its own. The source keeps its branches and commits.

    After a crash it goes on from where it was: the new repository has its name only once it is
    whole, and the old one is let go only then.
    """
    worktree = Git(replace(source.site, folder=folder)).without_hooks()
    repository = folder.with_suffix(".git")
    if is_worktree(folder) and not repository.exists():
        await _build(source, worktree, repository, branch, base)
    await asyncio.to_thread(_swap, folder, repository)
    await asyncio.to_thread(_point_at, await _submodules(worktree, folder / ".git"))


async def _build(source: Git, worktree: Git, repository: Path, branch: str, base: str) -> None:
    folder, own = worktree.folder, own_folder(worktree.folder)
    seed = await seeds.read(source, await bases.known(source, base))
    settings = seed.settings | await seeds.settings_of(worktree, f"^({_OF_CHECKOUT})$")
    draft = await clones.begin(source, folder, structs.replace(seed, settings=settings))
    commit = await worktree.ask("rev-parse", "--verify", "HEAD") or ""  # A new branch has none.
    head = f"ref: {name}" if (name := await worktree.ask("symbolic-ref", "HEAD")) else commit
    state = "\n".join((await asyncio.to_thread(_read_state, own), head, commit))
    names = {f"refs/heads/{branch}", *re.findall(r"^(?:ref: )?(refs/heads/\S+)$", state, re.M)}
    names |= await _branches_visited(source, state)
    stashes = await _stashes(worktree, branch, names, since=(own / "commondir").stat().st_mtime)
    updates = await source("for-each-ref", "--format=update %(refname) %(objectname)", *names)
    staged = await worktree("diff-index", "--cached", "--no-abbrev", seed.start, "--")
    unmerged, tree = await worktree("ls-files", "--unmerged"), await worktree.ask("write-tree")
    texts = state, *stashes, updates, staged, unmerged
    mentioned = _ABBREVIATED_ID.findall("\n".join((*texts, tree or "")))
    found = await worktree.tell({*mentioned}, "cat-file", "--batch-check=%(objectname)")
    wanted = filter(packs.OBJECT_ID.fullmatch, found.splitlines())
    await packs.send(wanted, worktree, draft, shared=seed.tips)
    await draft.without_hooks().tell(updates.splitlines(), "update-ref", "--stdin")
    for stash, title in stashes.items():
        await draft.without_hooks()("stash", "store", "--quiet", f"--message={title}", stash)
    inner = draft.folder / ".git"
    exclusions = folder / await worktree("rev-parse", "--git-path", "info/exclude")
    await asyncio.to_thread(_copy_state, own, head, exclusions, inner)
    await _configure_submodules(worktree, own, inner)
    await asyncio.to_thread(_make_durable, inner)
    inner.rename(repository)
    draft.folder.rmdir()
    await asyncio.to_thread(disk.sync, repository.parent)


def own_folder(worktree: Path) -> Path:
    """The folder in the source's repository that has a worktree's index and its state."""
    pointer = os.fsdecode((worktree / ".git").read_bytes())
    return worktree / pointer.removeprefix("gitdir: ").removesuffix("\n")


def _read_state(own: Path) -> str:
    """The files that name a worktree's commits, and those of a merge or rebase in progress."""
    found = (file for pattern in (*_STATE, *_OPERATIONS) for file in own.glob(pattern))
    files = (file for file in found if file.is_file() and file.name not in _TIES)
    return "\n".join(os.fsdecode(file.read_bytes()) for file in files)


async def _branches_visited(source: Git, state: str) -> set[str]:
    """The branches that a worktree has been on, and that nobody else has moved since."""
    switches = re.findall(r"\tcheckout: moving from (\S+) to (\S+)", state)
    visited = {f"refs/heads/{name}" for switch in switches for name in switch}
    listed = await source("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads/")
    tips = dict(line.split(" ") for line in listed.splitlines())
    return {name for name in visited & tips.keys() if tips[name] in state}


async def _stashes(worktree: Git, branch: str, refs: set[str], *, since: float) -> dict[str, str]:
    """The titles of a worktree's stashes, oldest first.

    Worktrees share one list. Its own are those made on its branch, or on another of its `refs`
    since it has existed.
    """
    listed = await worktree("stash", "list", "--format=%H %ct %gs")
    stashes = re.findall(r"^(\w+) (\d+) ((?:WIP on|On) (\S+):.*)$", listed, re.M)
    return {
        stash: title
        for stash, made_at, title, made_on in reversed(stashes)
        if made_on == branch or (f"refs/heads/{made_on}" in refs and int(made_at) >= int(since))
    }


def _copy_state(own: Path, head: str, exclusions: Path, repository: Path) -> None:
    # Where git keeps refs in a table, `refs` and `HEAD` are only there for show.
    ties = *_TIES, *(["refs"] if (own / "reftable").exists() else [])
    shutil.copytree(
        own,
        repository,
        symlinks=True,
        ignore=lambda folder, _: ties if Path(folder) == own else (),
        dirs_exist_ok=True,
    )
    (repository / "HEAD").write_bytes(os.fsencode(f"{head}\n"))
    if exclusions.is_file():
        (repository / "info").mkdir(exist_ok=True)
        shutil.copyfile(exclusions, repository / "info/exclude")


async def submodule_folders(git: Git, repository: Path) -> dict[Path, str | None]:
    """The folder of each submodule that is checked out, as its own repository names it."""
    found = {}
    for config in await asyncio.to_thread(lambda: [*repository.glob("modules/**/config")]):
        if config.is_file() and config.with_name("objects").is_dir():
            found[config.parent] = await git.ask("config", f"--file={config}", "core.worktree")
    return found


async def _submodules(git: Git, repository: Path) -> dict[Path, Path | None]:
    folders = await submodule_folders(git, repository)
    return {module: real(module / name) if name else None for module, name in folders.items()}


async def _configure_submodules(git: Git, old: Path, new: Path) -> None:
    """Write the settings of the submodules' repositories anew, after those have been copied."""
    for module, folder in (await _submodules(git, old)).items():
        settings = await seeds.settings_of(git, f"^({_OF_SUBMODULE})$", f"--file={module}/config")
        settings |= {"core.worktree": str(folder)} if folder else {}
        config = new / module.relative_to(old) / "config"
        config.write_bytes(os.fsencode(seeds.as_config(settings)))


def _point_at(submodules: dict[Path, Path | None]) -> None:
    for module, folder in submodules.items():
        if folder and is_worktree(folder):
            (folder / ".git").write_text(f"gitdir: {os.path.relpath(module, folder)}\n")


def _make_durable(repository: Path) -> None:
    """Write it to the disk, since the only other copy of the index is about to go."""
    for path in (*repository.rglob("*"), repository):
        if not path.is_symlink():
            disk.sync(path)


def _swap(folder: Path, repository: Path) -> None:
    if not repository.exists():
        return
    if is_worktree(folder):
        if (own := own_folder(folder)).parent.name == "worktrees":
            shutil.rmtree(own, ignore_errors=True)
        (folder / ".git").unlink()
    repository.rename(folder / ".git")
