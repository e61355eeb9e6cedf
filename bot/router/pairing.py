"""A bot with no owner prints a code, and whoever sends it back becomes the owner."""

import secrets

from bot.base.roles import Role
from bot.core import access, posts
from bot.core.connection import Pairing
from bot.core.transaction import Transaction
from bot.router.call import Call
from storage import people

ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
MAX_GUESSES_EACH = 5
MAX_GUESSES = 50
"""The most wrong guesses at one code. The next start makes a new code."""


def offer_codes(tx: Transaction) -> None:
    for name, bot in tx.bots.items():
        if not access.owners(tx, name):
            bot.pairing = Pairing("".join(secrets.choice(ALPHABET) for _ in range(8)), tx.now)


def try_code(call: Call, pairing: Pairing, code: str) -> str | None:
    """Check a code, and return the reply. A `Refusal` would undo the count of wrong guesses."""
    tx, place, person = call.tx, call.place, call.sender
    guessers = people.actors_since(tx.db, place.bot, "wrong code", pairing.since)
    if len(guessers) >= MAX_GUESSES or guessers.count(person.id) >= MAX_GUESSES_EACH:
        once = f"locked {place.bot} {person.id} {pairing.since}"
        posts.say(tx, place, call.i18n.markdown("pair.locked"), once=once)
        return None
    if not secrets.compare_digest(code.upper().encode(), pairing.code.encode()):
        tx.audit(place, person.id, "wrong code")
        return call.i18n.markdown("pair.wrong")
    access.give(tx, place, person, Role.OWNER, by=person.id)
    tx.then(setattr, tx.bots[place.bot], "pairing", None)
    return call.i18n.markdown("pair.done")
