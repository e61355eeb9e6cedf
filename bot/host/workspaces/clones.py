"""A sandboxed session's own repository, which shares no file with its source."""

import asyncio
import contextlib
import os
import re
import secrets
import shlex
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from bot.host.system import packs
from bot.host.system.git import GIT, Git
from bot.host.workspaces import seeds
from bot.host.workspaces.seeds import Seed
from bot.link.messages import Failed

_WHAT_IS_THERE = "rev-list", "--objects", "--all", "--missing=allow-any"
"""By itself, `pack-objects` passes over a missing file, but not over a missing tree."""


async def make(source: Git, clone: Git, *, branch: str, base: str) -> bool:
    """Make a clone unless there is one. Returns whether it is new and reads as unchanged."""
    if clone.folder.exists():
        return False
    return await grow(source, clone, await seeds.read(source, base), branch=branch)


async def grow(source: Git, clone: Git, seed: Seed, *, branch: str | None = None) -> bool:
    """Returns whether it reads as unchanged. A file with the wrong line endings does not."""
    draft = (await begin(source, clone.folder, seed)).folder
    # The commit's attributes may name filters, so its files are written in the sandbox.
    confined = Git(replace(clone.site, folder=draft)).without_hooks()
    checkout = "checkout", "--quiet", "--force", *(("-b", branch) if branch else ())
    changed = await confined.chain(checkout, ("ls-files", "--modified"))
    draft.rename(clone.folder)
    return not changed


async def begin(source: Git, folder: Path, seed: Seed) -> Git:
    """Make a clone's repository under another name, where no agent touches what our git sees."""
    draft = folder.with_suffix(".new")
    await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
    draft.mkdir(parents=True)
    git = Git(replace(source.site, folder=draft), seeds.PLAIN_REFS)
    await git("init", "--quiet", f"--object-format={seed.object_format}")
    seeds.plant(seed, draft / ".git")
    await _copy_objects(source, git, seed)
    return git


async def update(source: Git, clone: Git, old: Seed, new: Seed) -> None:
    """Give a clone that has grown from one seed the refs of another. Raises `Failed`."""
    if new == old:
        return
    if new.is_partial or structs.replace(old, start=new.start, refs=new.refs) != new:
        raise Failed("git", "git clone", "The source's settings have changed.")
    if wanted := new.tips - old.tips:
        await packs.send(wanted, source, clone, shared=old.tips)
    changes = [f"delete {name}" for name in old.refs.keys() - new.refs.keys()]
    changes += (f"update {name} {commit}" for name, commit in new.refs.items() - old.refs.items())
    await clone.without_hooks().tell(changes, "update-ref", "--stdin")


async def _copy_objects(source: Git, draft: Git, seed: Seed) -> None:
    """Pack what the draft's refs lead to, while it borrows the source's objects.

    They are copied as they are stored, where a fetch would unpack and hash every one of them.
    """
    objects = draft.folder / ".git/objects"
    (borrowing := objects / "info/alternates").write_bytes(os.fsencode(seed.objects))
    pack = "pack-objects", "--quiet", "--delta-base-offset", "--window=0", f"{objects}/pack/pack"
    if seed.is_partial:  # A diff has the source fetch the files that it lacks, all at once.
        nothing = await source("hash-object", "-t", "tree", os.devnull)
        await source("diff", "--shortstat", "--no-ext-diff", "--no-textconv", nothing, seed.start)
        script = f"{shlex.join((*GIT, *_WHAT_IS_THERE))} >list && {shlex.join((*GIT, *pack))} <list"
        names = await draft.run("sh", "-c", script, kind="git", what="git pack-objects")
        (draft.folder / "list").unlink()
        for name in names.split():
            (objects / f"pack/pack-{name}.promisor").touch()
    else:
        await draft(*pack, "--all")
    borrowing.unlink()


async def holds_work(source: Git, clone: Git, *, branch: str, pushed: Collection[str]) -> bool:
    """Whether the clone has a stash, or commits that are neither `pushed` nor on another branch."""
    if await clone("stash", "list"):
        return True
    remotes = f"--exclude=*/{branch}", "--remotes"
    for tip in (await clone("rev-list", "--no-walk", "HEAD", "--branches", "--")).split():
        if not re.fullmatch(r"[0-9a-f]+", tip):
            return True
        if await clone("rev-list", "-1", tip, "--not", *pushed, *remotes, "--"):
            everywhere = *remotes, f"--exclude={branch}", "--branches", "--tags"
            if await source.ask("rev-list", "-1", tip, "--not", *everywhere, "--") != "":
                return True
    return False


async def remove(source: Git, clone: Git, *, branch: str) -> None:
    await clear(clone.folder)


async def clear(folder: Path) -> None:
    """Delete a clone. It is renamed first, so that half of one is never taken for whole."""
    going = folder.with_suffix(f".{secrets.token_hex(4)}")
    with contextlib.suppress(FileNotFoundError):
        folder.rename(going)  # noqa: ASYNC240
    for leftover in (going, folder.with_suffix(".new")):
        await asyncio.to_thread(shutil.rmtree, leftover, ignore_errors=True)
