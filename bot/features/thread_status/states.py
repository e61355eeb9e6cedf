"""Decides which state each thread should show, from its stored turns and sessions."""

from collections.abc import Collection

from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions.hooks import TURNS
from connectors.model import Address, Message
from connectors.thread_status import ThreadState
from storage import sessions, turns
from storage.tables import Session
from storage.tables.askers import Asker, AskerKind


class Changed(dict[str, set[Address]]):
    """By bot, while it shows states: the threads to show anew. Only the writer uses it."""


def note_change(tx: Transaction, session: Session) -> None:
    changed, address = tx.services.state(Changed).get(session.bot), Place.of(session).address
    if address.thread and changed is not None:
        changed.add(address)
        tx.wake(TURNS)


def note_native_request(tx: Transaction, bot: str, message: Message) -> None:
    """Show a thread anew after its own Stop or rename, since that may be refused."""
    is_native = message.thread and not message.is_visible
    if is_native and (session := sessions.latest_at(tx.db, bot, message.chat, message.thread)):
        note_change(tx, session)


def wanted(
    bot: str, shown: Collection[Address], tx: Transaction
) -> tuple[dict[Address, ThreadState], set[Address]]:
    """Return the states of the busy, the `shown` and the changed threads, and the changed ones."""
    all_changed = tx.services.state(Changed)
    changed, all_changed[bot] = all_changed.get(bot, set()), set()
    busy: dict[Address, list[tuple[str, str]]] = {}
    for chat, thread, state, asker in turns.busy_threads(tx.db, bot):
        if (address := Place(bot, chat, thread).address).thread:
            busy.setdefault(address, []).append((state, asker))
    threads = {*busy, *shown, *changed}
    return {one: _state_of(tx, bot, one, busy.get(one, [])) for one in threads}, changed


def _state_of(
    tx: Transaction, bot: str, thread: Address, unfinished: list[tuple[str, str]]
) -> ThreadState:
    where = tx.db, bot, thread.chat, thread.thread
    session = next(iter(sessions.open_at(*where)), None) or sessions.latest_at(*where)
    title = tx.config.mask.text(session.title) if session else ""
    if not unfinished:
        is_closed = session and session.state == "closed"
        return ThreadState(state="closed" if is_closed else "idle", title=title)
    states, (_, asker) = {state for state, _ in unfinished}, unfinished[0]
    is_waiting = "running" not in states and bool(states & {"waiting", "parked"})
    return ThreadState(
        state="waiting" if is_waiting else "working",
        title=title,
        asker=asker if Asker.of_id(asker).kind is AskerKind.PERSON else None,
    )
