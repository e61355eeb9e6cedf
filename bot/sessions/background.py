"""Commands that a turn left running in the background: its card shows them until they end."""

from collections.abc import Sequence

from bot.core import posts
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import card, host_commands
from storage import sessions, turns
from storage.tables import Turn


def apply(tx: Transaction, turn: Turn, news: link.Background, *, once: str | None = None) -> None:
    turn.background = "\n".join(news.running) or None
    if turn.state not in turns.UNFINISHED:
        card.draw(tx, turn)
    tell(tx, turn, news.cause, news.cut, once=once)


def tell(
    tx: Transaction, turn: Turn, cause: str, cut: Sequence[str], *, once: str | None = None
) -> None:
    """Tell a turn's chat what was ended before it was done, and why."""
    if cut and not turn.is_quiet:
        place = card.place_of(sessions.of(tx.db, turn), turn)
        note = tx.i18n(place).note(f"background.{cause}", what="; ".join(cut))
        posts.say(tx, place, note, once=once)


def stop(tx: Transaction, turn: Turn) -> None:
    boot = host_commands.host_of(tx, turn).boot
    if boot and boot != turn.boot:
        _note_lost(tx, turn)
    else:
        host_commands.send(tx, turn, link.Stop(turn.id))


def reconcile(tx: Transaction, host: str, boot: str) -> None:
    """Mark as lost the background commands that an earlier run of the host started."""
    for turn in turns.with_background(tx.db):
        if turn.boot != boot and sessions.of(tx.db, turn).host == host:
            _note_lost(tx, turn)


def _note_lost(tx: Transaction, turn: Turn) -> None:
    titles = tuple((turn.background or "").splitlines())
    apply(tx, turn, link.Background((), titles, "host_ended"))
