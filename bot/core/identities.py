"""A person's name and e-mail address, as a commit gives them."""

from typing import NamedTuple

from bot.core.member_lists import lookup_for
from bot.core.transaction import Transaction
from storage import people


class Identity(NamedTuple):
    name: str
    email: str | None


def identity_of(tx: Transaction, bot: str, person: str) -> Identity:
    """Go by the bot's `authors`, then by an address in its `members`, then by the profile.

    It asks no platform. A person's profile is read before their first turn is queued.
    """
    if not (connection := tx.bots.get(bot)):
        return Identity(person, None)
    if author := connection.config.authors.get(person):
        return Identity(author.name, author.email)
    email = _listed_address(tx, bot, person) or connection.names.email_of(person)
    return Identity(connection.names.get(person, person), email)


def _listed_address(tx: Transaction, bot: str, person: str) -> str | None:
    members = tx.bots[bot].config.members
    addresses = [entry for entry in members if lookup_for(entry) == ("email", entry)]
    theirs = people.entries_listing(tx.db, bot, person) if addresses else ()
    return next((address for address in addresses if address in theirs), None)
