"""Describes what goes on after a turn: the agent's own background commands, jobs and timers."""

from collections.abc import Iterator

from bot.base import time_labels
from bot.base.translations import Markdown, Translator, code, one_line
from bot.core.transaction import Transaction
from connectors.card import Note
from storage import turns, waits
from storage.tables import Session, Turn
from storage.tables.waits import Wait

MAX_SHOWN = 120


def title(tx: Transaction, wait: Wait, i18n: Translator) -> str:
    what = one_line(wait.what, MAX_SHOWN)
    if wait.is_job:
        return what
    at = time_labels.minute(tx.config.local(wait.due_at), i18n)
    return i18n.plain("background.noted_timer" if what else "background.timer", at=at, note=what)


def for_card(tx: Transaction, turn: Turn, i18n: Translator) -> list[Note]:
    """What a turn has left, once it has ended."""
    if turn.state in turns.UNFINISHED or not turn.started_at:
        return []
    awaited = [wait for wait in waits.of_turn(tx.db, turn.id) if not wait.outcome]
    kinds = {
        "running": (turn.background or "").splitlines(),
        "awaited": [title(tx, wait, i18n) for wait in awaited],
    }
    return [
        i18n.note(f"background.{kind}", what="; ".join(titles))
        for kind, titles in kinds.items()
        if titles
    ]


def for_status(tx: Transaction, session: Session, i18n: Translator) -> Iterator[Markdown]:
    def line(kind: str, what: str, since: float) -> Markdown:
        age = i18n.duration(max(tx.now - since, 1))
        return i18n.markdown(f"background.{kind}_for", what=what, age=age)

    for turn in turns.with_background(tx.db):
        for command in (
            (turn.background or "").splitlines() if turn.session_id == session.id else ()
        ):
            yield line("running", code(one_line(command, MAX_SHOWN)), turn.started_at or tx.now)
    for wait in waits.open_in(tx.db, session.id):
        what = title(tx, wait, i18n)
        yield line("awaited", code(what) if wait.is_job else what, wait.created_at)
