"""Moves a branch forward together with the working tree that has it checked out, or not at all.

The move runs as a program of its own that is on no record, so neither the host's death nor its
successor cuts it short. A repeat waits for the repository's lock, and finds the move made.
A host that outlives an upgrade starts this module by its name, so the name must not change.
"""

import asyncio
import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bot.base.codec import decode, encode
from bot.host.system.git import GIT, NO_HOOKS
from bot.link.environment import ALLOWED, pick
from bot.link.messages import Failed
from bot.link.repository import MAX_FILES, Land, Landed

DEADLINE = 10 * 60

_GIT = *GIT, *NO_HOOKS, "--literal-pathspecs"
_UNDER_WAY = "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply", "index.lock"
_RETURNS_TO = "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"


async def land(repository: Path, order: Land) -> Landed:
    mover = await asyncio.to_thread(
        subprocess.run,
        (sys.executable, "-P", "-m", __name__, repository, encode(order)),
        env=pick(os.environ, (*ALLOWED, "PYTHONPATH")),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        start_new_session=True,
    )
    if mover.returncode:
        raise Failed("git", f"git update-ref {order.target}", os.fsdecode(mover.stderr)[-2000:])
    return decode(mover.stdout, Landed)


def move(repository: Path, order: Land) -> Landed:
    """Move the branch, and the tree that has it out. Blocks, and raises `CalledProcessError`."""
    ref = f"refs/heads/{order.target}"
    if _is_ancestor(repository, order.commit, ref):
        return Landed("landed")
    tip = _git(repository, "rev-parse", "--quiet", "--verify", ref, check=False).strip()
    if tip != order.tip or (tip and not _is_ancestor(repository, tip, order.commit)):
        return Landed("moved")
    holders: list[Path] = []
    for tree, branch in _trees(repository):
        inner = Path(_git(tree, "rev-parse", "--absolute-git-dir").removesuffix("\n"))
        returns = (file.read_text().strip() for n in _RETURNS_TO if (file := inner / n).exists())
        is_busy = holders or not tip or any((inner / name).exists() for name in _UNDER_WAY)
        if {ref, order.target} & {*returns} or (branch == ref and is_busy):
            return Landed("busy", str(tree))
        if branch == ref:
            holders.append(tree)
    if not holders:
        _git(repository, "update-ref", "-m", "crewline: merge", ref, order.commit, tip)
    elif files := _in_the_way(holders[0], order):
        return Landed("in_the_way", str(holders[0]), tuple(files[:MAX_FILES]))
    else:
        with _swapping(holders[0], ref, order):
            _bring_along(holders[0], order)
    return Landed("landed")


def _trees(repository: Path) -> Iterator[tuple[Path, str | None]]:
    for block in _git(repository, "worktree", "list", "--porcelain").strip().split("\n\n"):
        facts = dict(line.partition(" ")[::2] for line in block.split("\n"))
        if Path(facts["worktree"], ".git").exists():
            yield Path(facts["worktree"]), facts.get("branch")


def _in_the_way(tree: Path, order: Land) -> list[str]:
    """The files that block a move. Git would overwrite an ignored one or revive a deleted one."""
    changed = _changed(tree, order.tip, order.commit)
    theirs = {*_changed(tree, "HEAD"), *_changed(tree, "--cached")}
    added = [Path(name) for name in _changed(tree, "--diff-filter=A", order.tip, order.commit)]
    taken = {path for path in added if os.path.lexists(tree / path)}
    for step in {step for path in added for step in path.parents[:-1]}:
        if (tree / step).is_symlink() or (tree / step).is_file():
            taken.add(step)
    untracked = _names(tree, "ls-files", "-z", "--others", "--", *map(str, taken)) if taken else []
    return sorted({*theirs.intersection(changed), *untracked})


@contextmanager
def _swapping(tree: Path, ref: str, order: Land) -> Iterator[None]:
    """The branch is compared and locked before the block, and set only if that succeeds."""
    argv, pipe = (*_GIT, "update-ref", "-m", "crewline: merge", "--stdin"), subprocess.PIPE
    with subprocess.Popen(argv, cwd=tree, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0) as git:

        def say(lines: str, last: str) -> None:
            assert git.stdin
            assert git.stdout
            git.stdin.write(os.fsencode(f"{lines}{last}\n"))
            if f"{last}: ok\n".encode() not in git.stdout:
                raise subprocess.CalledProcessError(1, argv, stderr=git.communicate()[1])

        say(f"start\nupdate {ref} {order.commit} {order.tip}\n", "prepare")
        yield
        say("", "commit")


def _bring_along(tree: Path, order: Land) -> None:
    _git(tree, "update-index", "-q", "--refresh", check=False)
    switch = "read-tree", "-m", "-u", order.tip, order.commit
    _git(tree, *switch, "--dry-run")
    try:
        _git(tree, *switch)
    except subprocess.SubprocessError:
        _take_back(tree, order)
        raise


def _take_back(tree: Path, order: Land) -> None:
    """Undo a checkout that failed half-way. Only files that git wrote or removed go back."""
    with tempfile.TemporaryDirectory() as scratch:
        _git(tree, "read-tree", order.commit, index=f"{scratch}/index")
        listing = "diff", "--name-only", "-z", "--diff-filter=MT", "--ignore-submodules=dirty"
        others = _git(tree, *listing, index=f"{scratch}/index").split("\0")
    added = _changed(tree, "--diff-filter=A", order.tip, order.commit)
    for name in {*added}.difference(others):
        if os.path.lexists(tree / name) and not (tree / name).is_dir():
            (tree / name).unlink()
    for name in {*_changed(tree, order.tip, order.commit)}.difference(added, others):
        _git(tree, "checkout-index", "--force", "--index", "--", name, check=False)


def _is_ancestor(repository: Path, earlier: str, later: str) -> bool:
    return _git(repository, "merge-base", earlier, later, check=False).strip() == earlier


def _changed(tree: Path, *what: str) -> Sequence[str]:
    # Inside a submodule, git would run the filters that its settings name.
    options = "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty"
    return _names(tree, "diff", *options, *what, "--")


def _names(tree: Path, *arguments: str) -> Sequence[str]:
    return _git(tree, *arguments).split("\0")[:-1]


def _git(folder: Path, *arguments: str, check: bool = True, index: str | None = None) -> str:
    env = {**os.environ, "GIT_INDEX_FILE": index} if index else None
    done = subprocess.run(
        (*_GIT, *arguments), cwd=folder, env=env, capture_output=True, check=check, timeout=DEADLINE
    )
    return os.fsdecode(done.stdout)


def _main(repository: Path, order: Land) -> None:
    try:
        shared = repository / _git(repository, "rev-parse", "--git-common-dir").removesuffix("\n")
        fcntl.flock(os.open(shared, os.O_RDONLY), fcntl.LOCK_EX)
        sys.stdout.buffer.write(encode(move(repository, order)))
    except subprocess.CalledProcessError as error:
        sys.exit(os.fsdecode(error.stderr))


if __name__ == "__main__":
    _main(Path(sys.argv[1]), decode(os.fsencode(sys.argv[2]), Land))
