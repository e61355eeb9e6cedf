"""`crewline db copy`."""

import typer

from bot.base import state
from bot.cli import columns
from bot.cli.configuration import fail
from bot.config.model import Config
from storage.errors import StorageError


def copy(config: Config) -> None:
    if not config.database:
        fail("Name the target first: add `database: postgresql://…` to bot.yaml.", status=2)
    if not (source := state.database(config.state_dir)).exists():
        fail(f"There is no {source} to copy.", status=2)
    from storage import postgres_copy

    try:
        with state.hold(config.state_dir):
            counts = postgres_copy.copy(source, config.database)
    except (state.StateError, StorageError) as error:
        fail(f"Nothing was copied: {error}", status=1)
    columns.show(
        ("TABLE", "ROWS"), *((name, str(count)) for name, count in counts.items() if count)
    )
    typer.echo(f"Copied, and every row verified. {source} is no longer used, and is left in place.")
