"""Brings what was done in another checkout into this one: its commits, and what is uncommitted.

Each side is a snapshot: a commit of a checkout's files, whose parent is that checkout's HEAD.
"""

import shlex

from bot.base.codec import valid_text
from bot.host.repository import commits
from bot.host.repository.leftovers import Leftovers
from bot.host.system.git import GIT, Git
from bot.host.system.packs import carry
from bot.host.workspaces import forks
from bot.host.workspaces.workspace import Checkout
from bot.link import repository as repo
from bot.link.messages import Failed

_MESSAGE = "Merge the work of a parallel step"


async def take_in(source: Git, checkout: Checkout, action: repo.TakeIn) -> repo.Combined:
    """Nothing changes if there is a conflict. A repeat finds the changes there, and adds none."""
    git = await commits.able_to_commit(checkout.git.without_hooks())
    for commit in (action.since, action.commit):
        await carry(commit, source, git)
    ours = await (await Leftovers.of(checkout)).tree()
    trees = ours, f"{action.commit}^{{tree}}"
    sides = [await _commit(git, tree, action.since) for tree in trees]
    files, conflicts = await _merge(git, *sides)
    head, theirs = await forks.commit_of(git), await git("rev-parse", f"{action.commit}^")
    if conflicts:
        return repo.Combined(conflicts)
    if await git.holds(head, theirs) or await git.holds(action.since, theirs):
        tip = head
    elif await git.holds(theirs, head):
        tip = theirs
    else:
        tree, conflicts = await _merge(git, head, theirs)
        if conflicts:
            return repo.Combined(conflicts)
        tip = await _commit(git, tree, head, theirs)
    if files != ours:
        await _apply(git, ours, files)
    if tip != head:
        await git("reset", "--quiet", "--mixed", tip, "--")
    return repo.Combined(())


async def _commit(git: Git, tree: str, *parents: str) -> str:
    options = (part for parent in parents for part in ("-p", parent))
    return await git("commit-tree", "--no-gpg-sign", *options, "-m", _MESSAGE, tree)


async def _merge(git: Git, ours: str, theirs: str) -> tuple[str, tuple[str, ...]]:
    """The merged tree of two commits, and the files that conflict."""
    options = "--write-tree", "--name-only", "--no-messages", "-z"
    merge = shlex.join((*GIT, *git.options, "merge-tree", *options, ours, theirs))
    output = await git.run("/bin/sh", "-c", f"{merge}; [ $? -le 1 ]", kind="git", what="git merge")
    if not output:
        raise Failed("git", "git merge-tree")
    tree, *conflicts = output.split("\0")[:-1]
    return tree, tuple(map(valid_text, conflicts[: repo.MAX_FILES]))


async def _apply(git: Git, before: str, after: str) -> None:
    """Change the files from one tree to another, and leave the index alone."""
    run = shlex.join((*GIT, *git.options))
    script = (
        f'cd "./$({run} rev-parse --show-cdup)" && '
        f"{run} diff-tree -p --binary {before} {after} | {run} apply --whitespace=nowarn"
    )
    await git.run("/bin/sh", "-c", script, kind="git", what="git apply")
