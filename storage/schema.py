"""Brings a database up to this version's schema."""

import contextlib
from pathlib import Path

from sqlalchemy import Connection, inspect, text

from storage.errors import StorageError

MIGRATIONS = Path(__file__).with_name("migrations")


def revisions() -> list[str]:
    """The known revisions, oldest first. A migration's file name starts with its revision."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def upgrade(connection: Connection) -> None:
    with contextlib.nullcontext() if connection.in_transaction() else connection.begin():
        current, known = revision_of(connection), revisions()
        if current == known[-1]:
            return
        if current is not None and current not in known:
            raise StorageError("a newer Crewline wrote it. It is untouched; upgrade Crewline")

        # Alembic takes half a second to import, so it is loaded only when there is work for it.
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
