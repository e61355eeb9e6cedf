"""A sandboxed session's own repository, which shares no file with its source."""

import asyncio
import re
import secrets
import shutil
from dataclasses import replace
from pathlib import Path

from bot.host.system.git import Git


async def make(source: Git, clone: Git, *, branch: str, base: str) -> None:
    """Make the clone under another name, so that no agent touches what the host's git sees."""
    if clone.folder.exists():
        return
    draft = clone.folder.with_suffix(".new")
    await asyncio.to_thread(shutil.rmtree, draft, ignore_errors=True)
    draft.mkdir(parents=True)
    git = Git(replace(source.site, folder=draft))
    await git("init", "--quiet", f"--initial-branch={branch}")
    start = await source("rev-parse", "--verify", f"{base}^{{commit}}")
    name = await source("rev-parse", "--symbolic-full-name", base)
    refs = "refs/remotes/*", "refs/tags/*", *([name] if name.startswith("refs/heads/") else [])
    options = "--quiet", "--update-shallow", "--no-auto-gc", "--no-write-fetch-head"
    await git("fetch", *options, str(source.folder), start, *(f"+{ref}:{ref}" for ref in refs))
    if origin := await source.ask("remote", "get-url", "origin"):
        await git("remote", "add", "origin", _address(origin, source.folder))
    for key in ("user.name", "user.email"):
        if value := await source.ask("config", key):
            await git("config", key, value)
    await Git(replace(clone.site, folder=draft))("reset", "--quiet", "--hard", start)
    draft.rename(clone.folder)


async def holds_work(source: Git, clone: Git, *, branch: str) -> bool:
    """Whether the clone has a stash, or commits that only it and its pushed branch have."""
    if await clone("stash", "list"):
        return True
    remotes = f"--exclude=*/{branch}", "--remotes"
    for tip in (await clone("rev-list", "--no-walk", "HEAD", "--branches", "--")).split():
        if not re.fullmatch(r"[0-9a-f]+", tip):
            return True
        if await clone("rev-list", "-1", tip, "--not", *remotes, "--"):
            everywhere = *remotes, f"--exclude={branch}", "--branches", "--tags"
            if await source.ask("rev-list", "-1", tip, "--not", *everywhere, "--") != "":
                return True
    return False


async def remove(source: Git, clone: Git, *, branch: str) -> None:
    """Delete the clone. It is renamed first, so that half of one is never taken for whole."""
    going = clone.folder.with_suffix(f".{secrets.token_hex(4)}")
    if clone.folder.exists():
        clone.folder.rename(going)
    for folder in (going, clone.folder.with_suffix(".new")):
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


def _address(origin: str, source: Path) -> str:
    """The origin's address without any token, which gets in only as a declared mount."""
    if ":" not in origin:
        return str((source / origin).resolve())
    return re.sub(r"^(https?://)[^/]*@", r"\1", origin)
