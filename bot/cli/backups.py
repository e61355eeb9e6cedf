"""`crewline backup` and `crewline restore`, with or without a running gateway."""

import os
import signal
import time
from pathlib import Path

import typer

from bot.base import state
from bot.cli.configuration import fail
from storage import overview, sqlite
from storage.errors import StorageError


def require_file(location: Path | str, instead: str) -> None:
    if not isinstance(location, Path):
        fail(f"This is for SQLite. With PostgreSQL, use {instead}.", status=2)


def back_up(state_dir: Path, target: Path | None) -> None:
    if not (database := state.database(state_dir)).exists():
        fail(f"There is no database in {state_dir} yet.", status=1)
    if target is None or target.is_dir():
        name = time.strftime("crewline-%Y%m%d-%H%M%S.db")
        target = (target or sqlite.copies_of(database)) / name
    if os.path.lexists(target):
        fail(f"{target} exists already; name a new file.", status=2)
    try:
        sqlite.copy(database, target.absolute())
    except StorageError as error:
        fail(f"No backup was made: {error}", status=1)
    typer.echo(target)


def restore_backup(state_dir: Path, backup: Path, *, grace: float) -> None:
    from bot.cli import restart, stop
    from bot.features.backups import notices, restore
    from bot.gateway.features import FEATURES

    asked_at = time.time()
    try:
        state.prepare(state_dir)
        restore.stage(backup.absolute(), state_dir)
    except (StorageError, state.StateError, OSError) as error:
        fail(f"Nothing was changed: {error}", status=2)
    copies = sqlite.copies_of(state.database(state_dir))
    earlier = set(copies.glob("replaced-*.db"))
    if pid := state.holder(state.gateway_lock(state_dir)):
        typer.echo(
            f"The bot stops, once its turns have finished or after {grace:g} s, and restarts."
        )
        restart.signal_and_wait(state_dir, pid, signal.SIGUSR2, patience=grace + stop.DEADLINE)
    else:
        try:
            with state.hold(state_dir):
                stop.stop_host(state_dir, grace)
                restore.apply(state_dir, FEATURES, lambda _: None)
        except (StorageError, state.StateError) as error:
            restore.unstage(state_dir)
            fail(f"Crewline cannot restore: {error}", status=1)
    typer.echo(f"Restored {backup}.")
    with overview.reading(state.database(state_dir)) as db:
        for line in notices.report_since(db, asked_at):
            typer.echo(line)
    for kept in set(copies.glob("replaced-*.db")) - earlier:
        typer.echo(f"The database that it replaced is kept as {kept}")
