"""Shows how full a session's context is, and offers to compact it near the end."""

from bot.base.codec import decode
from bot.base.roles import Role
from bot.base.translations import Translator
from bot.core.commands import button
from bot.core.refusals import Decided, Refusal
from bot.core.transaction import Transaction
from bot.link.messages import AgentCommand, Fullness, Result
from bot.router import admission, agent_commands, pressed_turns
from bot.router.call import Call
from bot.sessions import card
from bot.sessions.reports import LiveTurns
from connectors.card import Button, Card
from storage import sessions, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin

NEARLY_FULL = 80
"""Percent. The agents compact by themselves from about 90, in the middle of whatever they do."""
LOOK_BACK = 10
"""How many of a session's latest turns are searched for a figure, or for a compaction."""


@button("compact", role=Role.MEMBER)
def compact(call: Call, turn_id: str) -> None:
    tx = call.tx
    turn, session = pressed_turns.in_open_session(call, turn_id)
    if later := _compaction_after(tx, turn):
        raise Decided("late_compacted", who=later.asker)
    if not _can_compact(session):
        raise Refusal("unknown_command", name="compact")
    call = call.in_session(session, card.place_of(session, turn))
    call.require(agent_commands.role_of(call, AgentCommand("compact")))
    admission.submit(call, admission.draft(call, "/compact", Origin.COMMAND))
    tx.audit(call.place, call.sender.id, "command", "/compact")
    card.draw(tx, turn)


def on_card(tx: Transaction, turn: Turn, result: Result, i18n: Translator) -> Card:
    has_overflowed = result.failure and result.failure.kind == "context_full"
    if not (has_overflowed or _is_nearly_full(result.fullness)):
        return Card()
    if turn.command == "compact" or _compaction_after(tx, turn):
        return Card()
    session = sessions.of(tx.db, turn)
    buttons = _buttons(session, turn, i18n)
    if has_overflowed or not result.fullness:
        return Card(buttons=buttons)
    key = "context.nearly_full" if buttons else "context.start_anew"
    typed = f"@{session.seat} /compact" if session.seat else "/compact"
    note = i18n.note(key, percent=result.fullness.percent, typed=typed)
    return Card(notes=(note,), buttons=buttons)


def in_status(call: Call, session: Session) -> Card:
    tx, i18n = call.tx, call.i18n
    for turn in reversed(turns.last_started(tx.db, session.id, limit=LOOK_BACK)):
        if turn.agent != session.agent:
            break
        if fullness := _fullness(tx, turn):
            used, size = (f"{tokens / 1000:,.1f}k" for tokens in (fullness.used, fullness.size))
            text = i18n.markdown("context.status", percent=fullness.percent, used=used, size=size)
            is_due = _is_nearly_full(fullness) and not _compaction_after(tx, turn)
            return Card(text=text, buttons=_buttons(session, turn, i18n) if is_due else ())
        if turn.state == "done" and turn.command == "compact":
            return Card(text=i18n.markdown("context.compacted"))
    return Card()


def _fullness(tx: Transaction, turn: Turn) -> Fullness | None:
    if turn.result:
        return decode(turn.result, Result).fullness
    live = tx.services.state(LiveTurns).get(turn.id)
    return live.result.fullness if live else None


def _is_nearly_full(fullness: Fullness | None) -> bool:
    return bool(fullness and fullness.percent >= NEARLY_FULL)


def _buttons(session: Session, turn: Turn, i18n: Translator) -> tuple[Button, ...]:
    offer = Button(label=i18n.plain("button.compact"), action=f"compact:{turn.id}")
    return (offer,) if _can_compact(session) else ()


def _can_compact(session: Session) -> bool:
    return "compact" in session.commands.split() and not session.guest


def _compaction_after(tx: Transaction, turn: Turn) -> Turn | None:
    """A later compaction that has worked, or is on its way."""
    started = turns.last_started(tx.db, turn.session_id, limit=LOOK_BACK)
    later = (t for t in (*started, *turns.unfinished(tx.db, turn.session_id)) if t.seq > turn.seq)
    counting = "done", *turns.UNFINISHED
    return next((t for t in later if t.command == "compact" and t.state in counting), None)
