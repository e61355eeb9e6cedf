"""What the gateway is told of a checkpoint: the files for its card, and what an undo leaves."""

import os
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from bot.host.checkpoints import files, refs, repository, store
from bot.host.checkpoints.restoring import Fate
from bot.host.checkpoints.store import Change, Checkpoint, Store
from bot.host.system.git import Git
from bot.link import messages as link


async def summary(
    objects: Store, turn: str, checkpoint: Checkpoint, *, is_repository: bool
) -> link.TurnChanges:
    changes = {
        name: change
        for name, change in checkpoint.changes.items()
        if change.is_of_file and name not in checkpoint.ignored
    }
    listing = await objects.diff(turn, "--numstat", "-z") if changes else ""
    rows = (row.split(b"\t", 2) for row in os.fsencode(listing).split(b"\0")[:-1])
    lines = {name: (int(plus), int(minus)) for plus, minus, name in rows if plus != b"-"}
    first = sorted(changes)[: link.MAX_NAMED]
    listed = tuple(link.ChangedFile(_shown(n), changes[n].kind, lines.get(n)) for n in first)
    added, removed = (sum(counts[side] for counts in lines.values()) for side in (0, 1))
    return link.TurnChanges(len(changes), listed, added, removed, is_repository)


def of_files(fates: Mapping[Fate, list[bytes]]) -> link.Reverted:
    return link.Reverted(
        restored=_listed(fates["restored"]),
        changed_since=_listed(fates["changed_since"]),
        unsaved=_listed(fates["unsaved"]),
        moved_in=_listed(fates["moved_in"]),
        failed=_listed(fates["failed"]),
    )


async def of_undo(
    git: Git, checkpoint: Checkpoint, fates: Mapping[Fate, list[bytes]]
) -> link.Reverted:
    """What became of the files, and all that stays. That includes later commits and pushes."""
    start, now = checkpoint.head, await refs.read(git)
    has_moved = now.head.commit != start.commit
    commits = await refs.commits_since(git, start, checkpoint.began_at) if has_moved else []
    pushes = checkpoint.pushes | (await refs.pushes_of_head(git, now) if commits else set())
    is_elsewhere = bool(start.branch) and now.head.branch != start.branch
    staged = await repository.staged(git) if fates["restored"] else {}
    left_staged = [
        name
        for name in fates["restored"]
        if name in staged
        and await _in_store(git, staged[name]) == _result(checkpoint.changes[name])
    ]
    return replace(
        of_files(fates),
        others=_listed(checkpoint.others - checkpoint.changes.keys()),
        uncovered=_listed(checkpoint.uncovered),
        staged=_listed(left_staged),
        commits=link.Names(len(commits), tuple(map(_text, commits[: link.MAX_NAMED]))),
        pushes=_listed([os.fsencode(branch) for branch in pushes]),
        branch=_text(now.head.branch) if is_elsewhere else "",
        has_moved_head=has_moved and not (commits or is_elsewhere),
        has_run_commands=checkpoint.has_run_commands,
        may_have_pushed=checkpoint.may_have_pushed,
        has_background=checkpoint.has_background,
    )


async def _in_store(git: Git, blob: str) -> str | None:
    """The id that our store gives one of the repository's contents, which may have another hash."""
    if len(blob) in (0, len(files.blob_id(b""))):
        return blob
    async with store.reading(git) as read:
        return None if (data := await read(blob)) is None else files.blob_id(data)


def _result(change: Change) -> str:
    return change.after.blob if change.after else ""


def _listed(names: Collection[bytes]) -> link.Names:
    return link.Names(len(names), tuple(map(_shown, sorted(names)[: link.MAX_NAMED])))


def _shown(name: bytes) -> str:
    """A name as people are shown it. A long one loses its start."""
    text = _printable(name)
    return text if len(text) <= link.MAX_TITLE else f"…{text[-link.MAX_TITLE :]}"


def _text(line: str) -> str:
    return _printable(os.fsencode(line))[: link.MAX_TITLE]


def _printable(data: bytes) -> str:
    return "".join(c if c.isprintable() else "\ufffd" for c in data.decode(errors="replace"))
