"""Commands that a turn left running in the background: its card shows them until they end."""

from bot.core import posts
from bot.core.transaction import Work
from bot.link import messages as link
from bot.sessions import card, host_commands
from storage import sessions, turns
from storage.tables import Turn


def apply(work: Work, turn: Turn, news: link.Background, *, once: str | None = None) -> None:
    turn.background = "\n".join(news.running) or None
    if turn.state not in turns.UNFINISHED:
        card.draw(work, turn)
    if news.cut and not turn.is_quiet:
        place = card.place_of(sessions.of(work.db, turn), turn)
        note = work.words(place).note(f"background.{news.cause}", what="; ".join(news.cut))
        posts.say(work, place, note, once=once)


def stop(work: Work, turn: Turn) -> None:
    boot = host_commands.host_of(work, turn).boot
    if boot and boot != turn.boot:
        _note_lost(work, turn)
    else:
        host_commands.send(work, turn, link.Stop(turn.id))


def reconcile(work: Work, host: str, boot: str) -> None:
    """Nothing that an earlier run of the host started is still running."""
    for turn in turns.with_background(work.db):
        if turn.boot != boot and sessions.of(work.db, turn).host == host:
            _note_lost(work, turn)


def _note_lost(work: Work, turn: Turn) -> None:
    titles = tuple((turn.background or "").splitlines())
    apply(work, turn, link.Background((), titles, "host_ended"))
