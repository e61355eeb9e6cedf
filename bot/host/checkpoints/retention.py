"""Keeps a folder's checkpoints within their limits of age, number and size."""

import asyncio
import os
import shutil
import time
from pathlib import Path

from bot.host.checkpoints.store import Store, ref_of

MAX_CHECKPOINTS = 500
MAX_SIZE = 2 * 2**30
"""Bytes in one store. A larger one loses the older half of its checkpoints."""


async def trim(store: Store, max_age: float) -> None:
    """Delete what is over a limit. No turn may be using the store."""
    if (going := await asyncio.to_thread(_surplus, store, max_age)) is None:
        await asyncio.to_thread(shutil.rmtree, store.path, ignore_errors=True)
        return
    for draft in (*store.path.glob(".*"), *store.path.glob("*/.*")):  # Left by a crash.
        draft.unlink()
    for file in going:
        file.unlink()
        await store.git("update-ref", "-d", ref_of(file.name))
    if going and not any(store.recordings.iterdir()):
        store.snapshot.unlink(missing_ok=True)  # No ref holds the contents that it names.
        await store.git("gc", "--quiet", "--prune=now")


def _surplus(store: Store, max_age: float) -> list[Path] | None:
    """The files of the checkpoints that must go, or None if the whole store must."""

    def is_old(file: Path) -> bool:
        return time.time() - file.stat().st_mtime > max_age

    if not (store.owner.exists() and Path(os.fsdecode(store.owner.read_bytes())).is_dir()):
        return None
    kept = sorted(store.checkpoints.glob("[!.]*"), key=lambda file: -file.stat().st_mtime)
    is_full = sum(file.stat().st_size for file in store.path.rglob("*")) > MAX_SIZE
    room = len(kept) // 2 if is_full else MAX_CHECKPOINTS
    going = [file for place, file in enumerate(kept) if place >= room or is_old(file)]
    going += filter(is_old, store.recordings.glob("[!.]*"))
    if is_full and not kept:
        return None
    return None if all(map(is_old, (*kept, *store.recordings.iterdir(), store.path))) else going
