"""What is posted beside the card for a request, and leaves the chat once that is decided."""

from collections.abc import Iterable

from bot.core import posts
from bot.core.delivery.pending_message import File
from bot.core.jobs import schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.core.withdrawals import Withdraw
from connectors.card import Card, Note
from storage.outbox import Revision
from storage.tables import Approval


def say(tx: Transaction, place: Place, request: Approval, reminder: Note) -> None:
    _note(request, posts.show(tx, place, f"remind-{request.id}", Card(notes=(reminder,))).key)


def attach(
    tx: Transaction, place: Place, approvals: Iterable[Approval], file: File, *, after: Revision
) -> None:
    """Post a card's file, which the host has masked. It is the request's, if one is waiting."""
    request = next((one for one in approvals if one.verdict == "pending"), None)
    # The same text may be asked about again, after this file has gone.
    once = request.id if request else ""
    key = posts.attach(tx, place, file, after=after, is_masked=True, once=once)
    if request:
        _note(request, key)


def withdraw_decided(tx: Transaction, bot: str, approvals: Iterable[Approval]) -> None:
    for approval in approvals:
        if approval.posts and approval.verdict != "pending":
            for key in approval.posts.split():
                schedule(tx, Withdraw(bot, key))
            approval.posts = ""


def _note(request: Approval, key: str) -> None:
    if key not in request.posts.split():
        request.posts += f"{key}\n"
