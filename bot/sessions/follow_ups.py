"""Turns that follow from an earlier one, such as the one that continues it."""

from bot.core import access
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import card, confinement, hooks, queue, steerers
from storage import sessions, turns
from storage.tables import Turn
from storage.tables.askers import Asker, AskerKind, Origin

CONTINUE = (
    "Your turn for the request above was interrupted. "
    "See what is already done, do not repeat it, and carry on."
)


def add(tx: Transaction, earlier: Turn, origin: Origin, note: str | None = None) -> None:
    """Put a turn first in line, with the rights and the place of the one that it follows from.

    With a `note` it takes up the same request: all that the earlier turn was given, then the note.
    """
    turn = draft(tx, earlier, origin)
    if note:
        turn.prompt, turn.context = earlier.prompt, f"{_given(tx, earlier)}\n\n{note}"
        turn.source = earlier.source
    queue.move_to_front(tx, turn)
    turns.add(tx.db, turn)
    queue.wait_or_start(tx, turn)
    if note:
        hooks.TURN_FOLLOWED.send(tx, hooks.Followed(earlier, turn))


def draft(tx: Transaction, earlier: Turn, origin: Origin) -> Turn:
    """A turn with no prompt yet, and with the rights and the place of an earlier one."""
    return Turn(
        session_id=earlier.session_id,
        state="queued",
        origin=origin,
        permissions=earlier.permissions,
        is_planning=earlier.is_planning,
        is_shared=confinement.involves_others(earlier),
        depth=earlier.depth,
        asker=earlier.asker,
        asker_kind=earlier.asker_kind,
        steerers="\n".join(steerers.of(tx, earlier)),
        role=str(steerers.least_role(tx, earlier)),
        grant_id=earlier.grant_id,
        day=tx.today,
        thread=earlier.thread,
        prompt="",
        created_at=tx.now,
    )


def continue_turn(tx: Transaction, turn: Turn, by: str) -> None:
    """Continue a turn with its first asker's rights, so a member's click lends a guest none."""
    turn.continued_by = by
    if Asker.of_id(by).kind is AskerKind.PERSON:
        turn.is_shared |= by not in access.owners(tx, sessions.of(tx.db, turn).bot)
    card.draw(tx, turn)
    add(tx, turn, Origin.CONTINUE, CONTINUE)


def _given(tx: Transaction, turn: Turn) -> str:
    files = f"\nIts attached files are in {link.UPLOADS}/{turn.id}/." if turn.has_files else ""
    added = (f"\n\nAdded meanwhile: {sent.prompt}" for sent in turns.merged_into(tx.db, turn.id))
    return "".join((turn.context, files, *added))
