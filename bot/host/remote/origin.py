"""The remote of a repository that the user owns, reached with that repository's settings."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bot.host.remote import lfs, pipes
from bot.host.system import mounts, remotes
from bot.host.system.git import GIT, NO_HOOKS, Git
from bot.host.system.remotes import Listing
from bot.host.system.symlinks import is_within, real
from bot.host.workspaces.workspace import Workspace
from bot.link.messages import Failed

_ONLY_THIS = "--no-follow-tags", "--recurse-submodules=no"
_ONLY_OBJECTS = "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"


@dataclass(frozen=True, slots=True)
class Verdict:
    """The remote's answer to a push."""

    refusal: str | None
    messages: str = ""


async def list_refs(source: Git, *patterns: str) -> Listing:
    remote = await remotes.main_of(source)
    return Listing.parse(await _ask(source, "ls-remote", "--symref", remote, *patterns))


async def fetch(source: Git, objects: Collection[str]) -> None:
    """Fetch by id. That moves no ref of the user's, so it needs no lock."""
    wanted = "".join(f"{name}\n" for name in objects).encode()
    remote = await remotes.main_of(source)
    await _ask(source, "fetch", "--quiet", *_ONLY_OBJECTS, "--stdin", remote, feed=wanted)


async def push(source: Git, workspace: Workspace, commit: str, *, lease: str | None) -> Verdict:
    """Push a commit to the session's branch. With a `lease`, it may replace that commit."""
    git, remote, ref = source, await remotes.main_of(source), f"refs/heads/{workspace.branch}"
    options = *NO_HOOKS, *remotes.not_as_mirror(remote)
    if folder := await _in_agents_hands(source, remote, workspace):
        git, remote = workspace.git, str(folder)
    else:
        await lfs.upload(source, workspace, commit)
    force = () if lease is None else (f"--force-with-lease={ref}:{lease}",)
    arguments = "push", "--porcelain", *_ONLY_THIS, *force, remote, f"{commit}:{ref}"
    done = await pipes.run(git, *GIT, *options, *arguments)
    rejected = (line.split("\t")[-1] for line in done.text.splitlines() if line.startswith("!\t"))
    return Verdict(next(rejected, "[failed]") if done.status else None, done.errors)


async def _in_agents_hands(source: Git, remote: str, workspace: Workspace) -> Path | None:
    """The remote's folder, if it is mounted writable. Its hooks may then be an agent's."""
    address = await source.ask("remote", "get-url", "--push", remote)
    if not (address and workspace.spec.sandbox):
        return None
    folder = real(source.folder / address.removeprefix("file://"))
    writable = mounts.writable(workspace.folder, workspace.spec.sandbox.mounts)
    return folder if folder.is_dir() and is_within(folder, writable) else None


async def _ask(source: Git, *arguments: str, feed: bytes = b"") -> str:
    done = await pipes.run(source, *GIT, *NO_HOOKS, *arguments, feed=feed)
    if done.status:
        raise Failed("git", f"git {arguments[0]}", done.errors)
    return done.text
