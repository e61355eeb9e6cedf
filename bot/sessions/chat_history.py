"""Quotes a chat's messages for an agent, marking those of people who are not members."""

from collections.abc import Sequence
from dataclasses import replace

from bot.base.roles import Role
from bot.core import access
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.sessions import card, context, hooks
from connectors.model import Message, Quoted
from storage import outbox, turns

_WHOSE = {Role.GUEST: "a guest's words", Role.STRANGER: "not a member's words"}


def of_messages(tx: Transaction, place: Place, what: str, messages: Sequence[Message]) -> str:
    names, hiders = tx.bots[place.bot].names, tx.registry.listeners(hooks.HIDES_MESSAGE)
    told = (it for it in messages if not any(hides(tx, place, it) for hides in hiders))
    return of_quotes(tx, place, what, [context.as_quoted(message, names) for message in told])


def of_quotes(tx: Transaction, place: Place, what: str, quoted: Sequence[Quoted]) -> str:
    names = tx.bots[place.bot].names
    named = (replace(quote, author=names.get(quote.author, quote.author)) for quote in quoted)
    return context.material(what, [_marked(tx, place, quote) for quote in named])


def source_of(tx: Transaction, place: Place, message: Message) -> dict[str, str]:
    """Who wrote a message, with the mark that a quotation of it gets."""
    quoted = _marked(tx, place, context.as_quoted(message, tx.bots[place.bot].names))
    mark = {"untrusted": quoted.why} if isinstance(quoted, context.Untrusted) else {}
    return {"from": quoted.author, **mark}


def _marked(tx: Transaction, place: Place, quoted: Quoted) -> Quoted:
    why = None
    if ours := outbox.by_message(tx.db, place.bot, quoted.message):
        # A guest can have their agent say anything.
        turn = turns.get(tx.db, ours.key.removeprefix(card.key_of("")).partition("-")[0])
        why = "an answer to a guest" if turn and turn.role == str(Role.GUEST) else None
    elif quoted.sender:
        why = _WHOSE.get(access.rights_of(tx, place, quoted.sender).role)
    return context.Untrusted(author=quoted.author, text=quoted.text, why=why) if why else quoted
