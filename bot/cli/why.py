"""`crewline why`: what came in lately, and what was decided. It shows nobody's text."""

import time
from pathlib import Path

import typer
from sqlmodel import Session as Db

from bot.cli import columns
from bot.cli.configuration import fail
from storage import overview, turns
from storage.errors import StorageError
from storage.tables import Inbound

HEADINGS = ("TIME", "BOT", "EVENT", "CHAT", "SENDER", "DECISION")


def explain(database: Path | str, *, limit: int, bot: str | None) -> None:
    rows = []
    if not overview.is_absent(database):
        try:
            with overview.reading(database) as db:
                rows = [_row(db, row) for row in overview.latest_inbound(db, limit=limit, bot=bot)]
        except StorageError as error:
            fail(f"Crewline {error}. After an upgrade, start the bot once first.", status=1)
    if not rows:
        whom = f"a bot named {bot}" if bot else "any bot"
        typer.echo(f"No event has reached {whom}. `crewline status` shows which are connected.")
        return
    columns.show(HEADINGS, *rows)


def _row(db: Db, event: Inbound) -> tuple[str, ...]:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.received_at))
    cells = when, event.bot, event.kind.lower(), event.chat, event.sender, _decision(db, event)
    return tuple(_printable(cell) or "-" for cell in cells)


def _decision(db: Db, event: Inbound) -> str:
    if event.outcome is None:
        return "not handled yet"
    kind, _, turn_id = event.outcome.partition(" ")
    turn = turns.get(db, turn_id) if kind == "turn" else None
    return f"{event.outcome}: {turn.state}" if turn else event.outcome


def _printable(text: str) -> str:
    """Replace control characters, so that text from outside cannot drive the terminal."""
    return "".join(char if char.isprintable() else "?" for char in text)
