"""Holds back messages that were written on the assumption that a failed command had worked.

Whatever a person wrote before we told them that their command failed, they wrote believing that it
had worked. What they write afterwards runs.
"""

from dataclasses import dataclass

from bot.core import posts
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions import digests
from connectors.card import Card
from connectors.model import Person
from storage import chats, outbox
from storage.tables import FailedChange

KEEP = 7 * 86400
"""Seconds beyond `catch_up.max_age`, for a platform's own late deliveries."""


@dataclass(frozen=True, slots=True)
class Change:
    """A change that a command or a button makes to how its sender's next messages run."""

    person: str
    command: str
    thread: str | None
    """None outside any thread."""
    is_for_chat: bool = False
    needless_after: tuple[str, ...] = ()
    """The refusals that mean that things are as the person wants them."""


def report(
    tx: Transaction,
    place: Place,
    change: Change,
    why: Card,
    *,
    to: str | None = None,
    key: str | None = None,
    is_private: bool = False,
) -> None:
    """Say why a change failed, and hold back what its sender wrote before seeing that.

    `to` is the text of the command, for a digest to quote. A card that will be edited has its own
    `key`, which starts with `chats.NOTICE`.
    """
    chats.forget_failed_changes(tx.db, before=tx.now - tx.config.catch_up.max_age - KEEP)
    person = Person(id=change.person)
    if key:
        notice = posts.show(tx, place, key, why).key
    else:
        notice = digests.reply(
            tx,
            place,
            person,
            why,
            to=to,
            is_refusal=True,
            is_private=is_private,
            prefix=chats.NOTICE,
        )
    row = FailedChange(
        bot=place.bot,
        chat=place.chat,
        person=change.person,
        thread=change.thread or "",
        command=change.command,
        is_for_chat=change.is_for_chat,
        notice=notice,
        told_at=None,
    )
    tx.db.merge(row)


def clear(tx: Transaction, place: Place, change: Change) -> None:
    """Forget a failed change, because the same command has been given again."""
    for row in chats.failed_changes(tx.db, place.bot, place.chat, change.person):
        if (row.command, row.thread) == (change.command, change.thread or ""):
            tx.db.delete(row)


def unknown_to(
    tx: Transaction, home: Place, person: str, *, written_at: float, is_settled: bool
) -> list[str]:
    """The failed commands that someone did not know of when they wrote to the session at `home`.

    A thread `is_settled` once it has a session, which no choice outside of it changes.
    """
    threads = (home.thread,) if is_settled else (home.thread, "")
    rows = chats.failed_changes(tx.db, home.bot, home.chat, person)
    relevant = (row for row in rows if row.is_for_chat or row.thread in threads)
    return sorted({row.command for row in relevant if not _was_told(tx, row, written_at)})


def _was_told(tx: Transaction, row: FailedChange, by: float) -> bool:
    if row.told_at is not None:
        return not by < row.told_at <= tx.now  # A time to come is that of a clock since set back.
    if digests.is_gathering(tx, Place(row.bot, row.chat), row.person, row.notice):
        return False
    notice = outbox.get(tx.db, row.notice)
    if not notice or notice.state != "pending":
        return True  # A restore has dropped it, and there is nothing to wait for.
    since = tx.services.senders[row.bot].sending_since(row.notice)
    return since is not None and since <= by
