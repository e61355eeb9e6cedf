"""Reads from the checkpoints which turn wrote what."""

import asyncio
import logging
import os
from collections.abc import Collection
from pathlib import Path

from bot.host.checkpoints.store import Store
from bot.host.receipts import ledger, lines
from bot.host.system.git import MAX_OUTPUT, Git
from bot.host.system.symlinks import real
from bot.host.turns.turn import Turn
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.receipts import MAX_TURNS

log = logging.getLogger(__name__)


async def written_by(turn: Turn, changes: link.TurnChanges | None) -> link.Written | None:
    """The lines that a turn has added, once its checkpoint is saved. None if they are not known."""
    if not (changes and changes.added):
        return None if changes is None else link.Written()
    try:
        patch = await _store_of(turn.paths, turn.site.top).diff(turn.start.turn, *lines.PATCH)
    except (OSError, link.Failed) as error:
        log.warning("The lines of turn %s were not read: %r", turn.start.turn, error)
        return None
    is_whole = len(os.fsencode(patch)) < MAX_OUTPUT - 1
    return await asyncio.to_thread(lines.written_in, patch, is_whole=is_whole)


async def turns_staged(git: Git) -> list[ledger.Entry]:
    """The turns whose changes are staged in a session's checkout, oldest first.

    Where the checkpoints do not say, that is taken to be the latest turn.
    """
    checkout = git.site.top
    if not (entries := ledger.read(checkout)[-MAX_TURNS:]):
        return []
    store = _store_of(HostPaths(checkout.parents[1]), checkout)
    files = {*await git.names("diff", "--cached", "--name-only", "--no-renames")}
    staged = await asyncio.to_thread(_changed, await git("diff", "--cached", *lines.PATCH))
    unclaimed, found = files - {file for file, *_ in staged}, []
    for entry in reversed(entries):
        checkpoint = await store.load(entry.turn)
        touched = files & {*map(os.fsdecode, checkpoint.changes if checkpoint else ())}
        if not touched:
            continue
        own = await asyncio.to_thread(_changed, await store.diff(entry.turn, *lines.PATCH))
        if own & staged or touched & unclaimed:
            found.append(entry)
        # A line, or a file without lines, is the work of the last turn that changed it.
        staged -= own
        unclaimed -= touched
    return found[::-1] or entries[-1:]


def author_among(entries: Collection[ledger.Entry]) -> dict[str, str]:
    """The variables that make the first turn's asker a commit's author, if they are known."""
    author = next((entry.author for entry in entries), None)
    return {"GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email} if author else {}


def _changed(patch: str) -> set[tuple[str, str, bool]]:
    found = lines.changes_in(patch)
    return {(line.file, line.text.strip(), line.is_removed) for line in found if line.text.strip()}


def _store_of(paths: HostPaths, folder: Path) -> Store:
    return Store(paths, Store.path_for(paths, real(folder)))
