"""Finds a merge or a rebase that the agent has yet to finish, so that no conflict is committed."""

from bot.host.system.git import Git
from bot.link.messages import MAX_NAMED, Failed

_DIFF = "diff", "--no-ext-diff", "--no-textconv", "--no-renames"
_REBASING = (
    'test -d "$(git rev-parse --git-path rebase-merge)" -o '
    '-d "$(git rev-parse --git-path rebase-apply)" && echo yes; true'
)


async def is_merging(git: Git) -> bool:
    return bool(await git.ask("rev-parse", "--verify", "MERGE_HEAD"))


async def is_rebasing(git: Git) -> bool:
    return bool(await git.run("sh", "-c", _REBASING, kind="git", what="git rev-parse"))


async def unmerged(git: Git) -> list[str]:
    return [*dict.fromkeys(await git.names(*_DIFF, "--name-only", "--diff-filter=U"))]


async def require_none(git: Git) -> None:
    """Raise `Failed` unless a commit of all files would do. It may finish a merge."""
    files = await unmerged(git)
    if await is_rebasing(git):
        raise Failed("unfinished_merge", ", ".join(files[:MAX_NAMED]) or "git rebase")
    if not (files or await is_merging(git)):
        return
    marked = await git.names(*_DIFF, "--name-only", "-G^(<{7}|>{7})( |$)", "HEAD", "--")
    unmarkable = [file for file in files if not await _is_text_on_both_sides(git, file)]
    if left := sorted({*marked, *unmarkable}):
        raise Failed("unfinished_merge", ", ".join(left[:MAX_NAMED]))


async def _is_text_on_both_sides(git: Git, file: str) -> bool:
    """Any other conflict has no markers, so only `git add` or `git rm` says that it is resolved."""
    counts = await git.ask(*_DIFF, "--numstat", f":2:{file}", f":3:{file}", "--")
    return counts is not None and not counts.startswith("-")
