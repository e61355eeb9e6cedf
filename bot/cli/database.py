"""Lets a command write to the database, whether or not the gateway is running."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from sqlmodel import Session as Db

from bot.base import state
from bot.cli.configuration import fail
from bot.config.model import WEB
from bot.core.api_tokens import OPERATOR
from storage import overview, schema
from storage.errors import StorageError
from storage.tables import AuditEntry
from storage.writer import Database

T = TypeVar("T")


def transact(state_dir: Path, location: Path | str, unit: Callable[[Db], T]) -> T:
    async def run() -> T:
        async with Database(location) as database:
            if not (await database.run(_is_current) or await database.try_to_lead()):
                raise _other_version()
            try:
                return await database.run(unit)
            except StorageError as error:
                if database.lost.done():
                    fail(f"This may or may not have been stored: {error}", status=1)
                raise

    try:
        state.prepare(state_dir)
        if isinstance(location, Path) and state.rescued(state_dir).exists():
            raise StorageError("the database was lost and saved; `crewline run` puts it back first")
        if isinstance(location, Path) and state.holder(state.gateway_lock(state_dir)):
            # Opening it would migrate it under the running gateway's feet.
            with overview.reading(location) as db:
                if not _is_current(db):
                    raise _other_version()
        return asyncio.run(run())
    except (state.StateError, StorageError) as error:
        fail(f"Nothing was changed: {error}", status=1)


def audit(db: Db, action: str, detail: str = "", *, bot: str | None = None) -> None:
    """Record what a command changed. What concerns every bot is filed under the web chat."""
    now, bot = time.time(), bot or WEB
    db.add(AuditEntry(at=now, bot=bot, chat="", actor=OPERATOR.id, action=action, detail=detail))


def _is_current(db: Db) -> bool:
    return schema.revision_of(db.connection()) == schema.revisions()[-1]


def _other_version() -> StorageError:
    return StorageError("another version is running; `crewline restart` it first")
