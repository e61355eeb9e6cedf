"""`crewline audit`. It reads the database itself, so the gateway may run or not."""

import typer

from bot.cli.configuration import fail
from bot.config.model import Config
from bot.features.console.exports import AuditExport
from storage import overview
from storage.errors import StorageError


def export(config: Config, *, after: int) -> None:
    database, pieces = config.location, AuditExport(config.mask, after=after)
    if overview.is_absent(database):
        fail(f"There is no database at {database}. Has the bot run yet?", status=1)
    try:
        with overview.reading(database) as db:
            while not pieces.is_done:
                typer.echo(pieces.next_piece(db), nl=False)
    except StorageError as error:
        fail(f"Crewline {error}. After an upgrade, start the bot once first.", status=1)
