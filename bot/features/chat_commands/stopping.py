"""The command and the buttons that stop what is running."""

from dataclasses import replace
from typing import Literal

from bot.base.roles import Role
from bot.core.commands import Category, Changes, Reach, Reply, button, command
from bot.core.refusals import Refusal
from bot.router import late_presses
from bot.router.call import Call
from bot.router.hooks import STOP_ASKED, STOP_SAID
from bot.sessions import background, queue
from storage import turns, waits
from storage.tables import Session, Turn


@command("stop", Category.SESSION, role=Role.GUEST, reach=Reach.REQUEST, changes=Changes.STOPS)
def stop(call: Call, what: Literal["all"] | None = None) -> Reply:
    """Stop whatever runs here, reviews, races and merges included. `all` also empties the queue."""
    tx, here = call.tx, _sessions_here(call)
    lines = (turns.unfinished(tx.db, session.id) for session in here)
    running = [turn for line in lines for turn in (line if what else line[:1])]
    left = [
        turn for turn in turns.with_background(tx.db) if any(turn.session_id == s.id for s in here)
    ]
    for turn in _stoppable(call, *running, *left):
        if turn in running:
            queue.stop(tx, turn, call.sender.id)
        else:
            background.stop(tx, turn)
    said = [text for session in here for text in _stop_more(call, session, None)]
    is_idle = not (running or left or said)
    said += (
        text for hear in tx.registry.listeners(STOP_SAID) for text in hear(call, here, is_idle)
    )
    if is_idle and not said:
        raise Refusal("nothing_running" if here else "no_session")
    return "\n\n".join(said) or call.i18n.markdown("reply.stopping")


@button("stop", role=Role.GUEST)
def stop_this(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not turn or turn.state not in turns.UNFINISHED or turn.stopped_by:
        raise late_presses.on_turn(call, turn)
    if turn.state in turns.ACTIVE:
        _stop_more(call, call.tx.db.get_one(Session, turn.session_id), turn)
    queue.stop(call.tx, _stoppable(call, turn)[0], call.sender.id)


@button("stop_background", role=Role.GUEST)
def stop_background(call: Call, turn_id: str) -> None:
    turn = turns.get(call.tx.db, turn_id)
    if not (turn and (turn.background or waits.open_for(call.tx.db, turn))):
        raise Refusal("nothing_running")
    queue.stop(call.tx, _stoppable(call, turn)[0], call.sender.id)
    if turn.background:
        background.stop(call.tx, turn)


def _sessions_here(call: Call) -> list[Session]:
    """The open sessions that the command is aimed at, the guests' included."""
    # A chat whose sessions live in threads may also have one of its own, from before.
    if call.is_top_level and not (call.open_sessions or call.guests_sessions):
        call = call.living_at(replace(call.home, thread=None))
    own = (member.open_session for member in call.to_each(or_all=True))
    return [*filter(None, own), *call.guests_sessions]


def _stop_more(call: Call, session: Session, turn: Turn | None) -> list[str]:
    said = (listener(call, session, turn) for listener in call.tx.registry.listeners(STOP_ASKED))
    return [*filter(None, said)]


def _stoppable(call: Call, *wanted: Turn) -> list[Turn]:
    allowed = [turn for turn in wanted if call.role >= Role.MEMBER or turn.asker == call.sender.id]
    if wanted and not allowed:
        raise Refusal("not_yours")
    return allowed
