"""Opens the database for a gateway, which stands by for as long as another one leads."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable
from functools import partial
from typing import Any

from sqlmodel import Session as Db

from bot.base import retries, state
from bot.config.model import Config
from bot.features.backups import restore
from bot.gateway.control import serve_control
from bot.gateway.features import FEATURES
from bot.gateway.shutdown import Shutdown
from storage import marks
from storage.errors import StorageError, Unreachable
from storage.writer import Database

LOOK_EVERY = 0.25


async def terms(
    config: Config, shutdown: Shutdown, announce: Callable[[str], None]
) -> AsyncGenerator[Database, None]:
    """Yield the database each time that this gateway becomes the leader, until shutdown."""
    if not config.database:
        restore.apply(config.state_dir, FEATURES, announce)
        async with Database(config.location, is_watched=True) as database:
            yield database
        if database.lost.done():
            raise StorageError(database.lost.result())
        return
    has_connected = False
    while not shutdown.is_ordered:
        async with contextlib.AsyncExitStack() as stack:
            answering = asyncio.create_task(serve_control(config.state_dir, None))
            taking = asyncio.create_task(_take_over(stack, config, announce, has_connected))
            try:
                has_connected = await first_of(taking, shutdown.scope)
            finally:
                answering.cancel()
                await asyncio.wait([answering])
            if has_connected and (leading := taking.result()):
                yield leading


async def first_of(task: asyncio.Task[Any], interruption: asyncio.Future[Any]) -> bool:
    """Wait for a task, cancelling it at the interruption. Returns whether it ended by itself."""
    try:
        await asyncio.wait([task, interruption], return_when=asyncio.FIRST_COMPLETED)
    finally:
        task.cancel()
        await asyncio.wait([task])
    return not task.cancelled()


async def _take_over(
    stack: contextlib.AsyncExitStack,
    config: Config,
    announce: Callable[[str], None],
    is_patient: bool,
) -> Database | None:
    """Wait to lead. None if the connection ends first; at the start, that is an error."""
    opening = retries.retry_connection(Unreachable if is_patient else (), "Opening the database")
    database = Database(config.location)
    await opening(stack.enter_async_context, database)
    try:
        if not await database.try_to_lead():
            announce("Another gateway leads. This one stands by.")
            while not await database.try_to_lead():  # noqa: ASYNC110
                await asyncio.sleep(LOOK_EVERY)
        await database.run(partial(_refuse_a_fresh_start, config))
    except StorageError:
        if database.lost.done():
            return None
        raise
    if not await first_of(asyncio.create_task(database.fence()), database.lost):
        return None
    announce("This gateway leads.")
    return database


def _refuse_a_fresh_start(config: Config, db: Db) -> None:
    """Refuse an empty PostgreSQL beside a SQLite file: we would rerun messages and lose grants."""
    if (old := state.database(config.state_dir)).exists() and marks.get(db, marks.RUNNING) is None:
        raise StorageError(
            f"the PostgreSQL database is empty, but there is a {old}. "
            "Run `crewline db copy`, or move that file away to start afresh"
        )
