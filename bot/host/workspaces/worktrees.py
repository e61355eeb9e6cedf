"""A session's own git worktree. `clones` has the same `make`, `holds_work` and `remove`."""

import asyncio
import logging
import os
import re
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from bot.host.system.git import Git, without_credentials
from bot.link.messages import Failed

log = logging.getLogger(__name__)

_COMMITTED = re.compile(
    r"^(\w+) (?:commit|revert|cherry-pick: (?!fast)|.*\((?:pick|reword|squash|fixup|continue)\):"
    r"|(?:merge|pull).*: Merge made)",
    re.MULTILINE,
)


async def make(source: Git, worktree: Git, *, branch: str, base: str) -> None:
    folder = worktree.folder
    if await _is_whole(worktree):
        return
    await clear(source := source.without_hooks(), folder)  # `run_hook` is part of the set-up.
    if await source.ask("rev-parse", "--verify", f"refs/heads/{branch}"):
        await source("worktree", "add", "--force", str(folder), branch)
    else:
        await source("worktree", "add", "--no-track", "-b", branch, str(folder), base)


async def holds_work(source: Git, worktree: Git, *, branch: str, pushed: Collection[str]) -> bool:
    """Whether it is locked, or has commits that are neither `pushed` nor on another branch."""
    inner = Path(await worktree("rev-parse", "--absolute-git-dir"))
    if (inner / "locked").exists():
        return True
    elsewhere = f"--exclude={branch}", "--branches", f"--exclude=*/{branch}", "--remotes"
    unmerged = await worktree("rev-list", "-1", "HEAD", branch, "--not", *pushed, *elsewhere, "--")
    return bool(unmerged)


async def commits_made_in(worktree: Git) -> set[str]:
    """The commits that were made here, unlike those that the user's branches have brought."""
    moves = "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "HEAD", "--"
    return {*_COMMITTED.findall(await worktree.ask(*moves) or "")}


async def remove(source: Git, worktree: Git, *, branch: str) -> None:
    """Remove a worktree and its branch, even one that was left half made."""
    await clear(source, worktree.folder)
    await source.ask("branch", "-D", branch)


async def clear(source: Git, folder: Path) -> None:
    await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
    await source.ask("worktree", "remove", "--force", "--force", str(folder))


async def add_empty(source: Git, folder: Path, base: str) -> None:
    """Add a worktree that has no branch and no files yet."""
    await source("worktree", "add", "--no-checkout", "--detach", str(folder), base)


async def restore(worktree: Git, commit: str) -> None:
    """Leave a worktree with no branch, and with nothing but this commit's files."""
    git = worktree.without_hooks()
    await git("checkout", "--quiet", "--force", "--detach", "--no-recurse-submodules", commit)
    await git("clean", "--quiet", "-ffdx")


async def pristine_commit(worktree: Git) -> str | None:
    """The commit of a worktree that is as `restore` left it. Raises `Failed` if it is none."""
    if not (worktree.folder / ".git").exists():  # Git would act on a repository further up.
        raise Failed("not_a_repository", str(worktree.folder))
    everything = "--branch", "--ignored", "--untracked-files=normal"
    match await worktree.names("status", "--porcelain=v2", *everything):
        case (commit, "# branch.head (detached)"):
            return commit.removeprefix("# branch.oid ")
    return None


async def post_checkout_hook(source: Git) -> Path | None:
    """The hook that `git worktree add` would run."""
    hook = source.folder / await source("rev-parse", "--git-path", "hooks/post-checkout")
    return hook if os.access(hook, os.X_OK) else None


async def run_hook(worktree: Git, hook: Path) -> str | None:
    """Run it as git would have. Returns the last line of its complaint, if it fails."""
    commit = await worktree("rev-parse", "HEAD")
    arguments = str(hook), "0" * len(commit), commit, "1"
    try:
        await worktree.run("sh", "-c", '"$0" "$@"', *arguments, kind="git", what=hook.name)
    except Failed as error:
        log.warning("%s failed in %s: %s", hook, worktree.folder, error.failure.output)
        return error.failure.output.strip().rpartition("\n")[2] or str(hook)
    return None


async def run_pre_push_hook(worktree: Git, remote: str, update: str) -> None:
    """Run it as `git push` would have, if there is one. Raises `Failed` if it objects."""
    hook = worktree.folder / await worktree("rev-parse", "--git-path", "hooks/pre-push")
    if os.access(hook, os.X_OK):
        address = without_credentials(await worktree("ls-remote", "--get-url", remote))
        git = replace(worktree, env={"GIT_LFS_SKIP_PUSH": "1"})  # The host uploads those itself.
        script = 'echo "$3" | "$0" "$1" "$2" >&2'
        await git.run(
            "sh", "-c", script, str(hook), remote, address, update, kind="git", what=hook.name
        )


async def _is_whole(worktree: Git) -> bool:
    """Whether a worktree is complete. Git writes the index after the last of the files."""
    if not (worktree.folder / ".git").exists():
        return False
    inner = await worktree.ask("rev-parse", "--absolute-git-dir")
    return bool(inner and await asyncio.to_thread(Path(inner, "index").exists))
