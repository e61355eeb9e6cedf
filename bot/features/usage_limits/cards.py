"""What cards and `/status` say of a usage limit."""

from bot.base.translations import Translator
from bot.core.transaction import Transaction
from bot.features.usage_limits import clocks, failed_turns, holds
from bot.features.usage_limits.commands import next_waiting
from bot.features.usage_limits.tracking import MAX_WAIT
from bot.link.messages import Result
from bot.router.call import Call
from bot.sessions import queue
from connectors.card import Button, Card, Note, Status
from storage import sessions, turns
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.usage_limits import Hold


def on_failed(tx: Transaction, turn: Turn, result: Result, i18n: Translator) -> Card:
    if not (failure := result.failure) or failure.kind != "usage_limit":
        return Card()
    if not turn.started_at:
        return Card(notes=(i18n.note("usage_limit.given_up", days=int(MAX_WAIT / holds.DAY)),))
    session, hold = sessions.of(tx.db, turn), None
    notes: list[Note] = []
    if not (failure.limit and failure.resets):
        notes.append(i18n.note("usage_limit.unpaid" if failure.limit else "usage_limit.other"))
    elif hold := next(reversed(holds.over(tx, turn)), None):
        notes.append((_when(tx, hold, session, turn.person, i18n),))
    elif was := holds.plausible(failure.limit.resets_at, turn.ended_at or 0):
        at = clocks.label(tx, was, session.bot, turn.person, i18n)
        notes.append(i18n.note(f"usage_limit.{'resets' if was > tx.now else 'was_due'}", at=at))
    if turn.continued_by or failed_turns.latest(tx, session) is not turn:
        return Card(notes=tuple(notes))
    if failed_turns.is_continued(tx, turn):
        return Card(notes=(*notes, i18n.note("usage_limit.waits_again")))
    label = "continue" if not hold else "continue_then" if hold.resets_at else "continue_later"
    going_on = Button(
        label=i18n.plain(f"button.{label}"), action=f"continue_then:{turn.id}", style="primary"
    )
    if not holds.guest_of(turn):
        notes.append(i18n.note(f"usage_limit.{'offer' if hold else 'offer_now'}"))
    return Card(notes=tuple(notes), buttons=(going_on, *([_try_now(turn, i18n)] if hold else [])))


def on_waiting(tx: Transaction, turn: Turn, i18n: Translator) -> Card:
    if turn.state not in queue.IN_LINE or not (kept_by := holds.keeping(tx, turn)):
        return Card()
    hold, session = kept_by[-1], sessions.of(tx.db, turn)
    when = _when(tx, hold, session, turn.person, i18n)
    key = "continues" if turn.origin is Origin.CONTINUE else "waits"
    notes = [
        i18n.note("usage_limit.reached", agent=session.agent),
        (when,),
        i18n.note(f"usage_limit.{key}"),
    ]
    status = Status(label=i18n.plain("turn.usage_limit"), tone="busy")
    if holds.guest_of(turn) or turns.unfinished(tx.db, session.id)[0] is not turn:
        return Card(status=status, notes=tuple(notes))
    notes.append(i18n.note(f"usage_limit.{'ways' if hold.model is None else 'ways_with_model'}"))
    return Card(status=status, notes=tuple(notes), buttons=(_try_now(turn, i18n),))


def in_status(call: Call, session: Session) -> Card:
    tx, i18n = call.tx, call.i18n
    mine = [it for it in holds.of_session(tx, session) if it.guest in (None, session.guest)]
    if not mine:
        return Card()
    reached = i18n.plain("usage_limit.reached", agent=session.agent)
    when, waiting = _when(tx, mine[-1], session, call.sender.id, i18n), next_waiting(call, session)
    key = "status_continues" if waiting and waiting.origin is Origin.CONTINUE else "status"
    text = i18n.markdown(f"usage_limit.{key}", reached=reached, when=when)
    return Card(text=text, buttons=(_try_now(waiting, i18n),) if waiting else ())


def _when(
    tx: Transaction, hold: Hold, session: Session, reader: str | None, i18n: Translator
) -> str:
    at = clocks.label(tx, hold.until, session.bot, reader, i18n)
    return i18n.plain("usage_limit.resets" if hold.resets_at else "usage_limit.unknown", at=at)


def _try_now(turn: Turn, i18n: Translator) -> Button:
    return Button(label=i18n.plain("button.try_now"), action=f"try_now:{turn.id}")
