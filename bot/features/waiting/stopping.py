"""Ends jobs and timers before their time, which wakes nobody."""

from collections.abc import Sequence
from itertools import groupby

from bot.base.roles import Role
from bot.core.transaction import Transaction
from bot.features.waiting import timers, waking
from bot.link import messages as link
from bot.router.call import Call
from bot.sessions import background, background_notes, card, hooks, host_commands, queue
from storage import turns, waits
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.waits import Wait


def end(tx: Transaction, ending: Sequence[Wait], by: str, *, cause: str | None) -> None:
    """End open waits. With a `cause`, which is a key in `background`, the chat is told."""
    for wait in ending:
        wait.outcome = "stopped"
        timers.cancel(tx, wait)
    for turn, group in groupby(ending, lambda wait: waits.turn_of(tx.db, wait)):
        its = list(group)
        for job in (wait for wait in its if wait.is_job):
            host_commands.send(tx, turn, link.StopJob(job.id))
        if turn.state not in turns.UNFINISHED:
            card.draw(tx, turn)
        if cause:
            i18n = tx.i18n(card.requester_of(tx, turn).place)
            background.tell(tx, turn, cause, [background_notes.title(tx, it, i18n) for it in its])
        waking.forgo(tx, turn, by)


def of_turn(tx: Transaction, order: hooks.StopOrder) -> None:
    turn = order.turn
    cause = "turn_stopped" if turn.state in turns.UNFINISHED else "asked"
    end(tx, waits.open_for(tx.db, turn), order.by, cause=cause)
    queued = {wait.waking_id for wait in waits.of_turn(tx.db, turn.id)}
    for woken in _queued_wakings(tx, turn.session_id):
        if woken.id in queued:
            queue.stop(tx, woken, order.by)


def on_command(call: Call, session: Session, turn: Turn | None) -> str | None:
    """End all that a session waits for at `/stop`, and the wakings that have not begun."""
    if turn or call.role < Role.MEMBER:
        return None
    tx, ending = call.tx, waits.open_in(call.tx.db, session.id)
    end(tx, ending, call.sender.id, cause=None)
    for woken in _queued_wakings(tx, session.id):
        queue.stop(tx, woken, call.sender.id)
    titles = "; ".join(background_notes.title(tx, wait, call.i18n) for wait in ending)
    return call.i18n.markdown("background.asked", what=titles) if ending else None


def on_close(tx: Transaction, session: Session) -> None:
    end(tx, waits.open_in(tx.db, session.id), "", cause="session_closed")


def on_move(tx: Transaction, session: Session) -> None:
    end(tx, waits.open_in(tx.db, session.id), "", cause="session_moved")


def before_restore(tx: Transaction) -> None:
    end(tx, waits.all_open(tx.db), "", cause="restored")


def _queued_wakings(tx: Transaction, session_id: str) -> list[Turn]:
    line = turns.unfinished(tx.db, session_id)
    return [turn for turn in line if turn.origin is Origin.WAKING and turn.state in turns.UNSTARTED]
