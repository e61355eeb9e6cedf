"""Who can use a bot. Several people need a checkout each, and all but owners need the sandbox."""

from bot.core import access
from bot.core.member_lists import lookup_for
from bot.core.transaction import Transaction
from storage import isolation


def has_several_people(tx: Transaction, bot: str) -> bool:
    if not (config := tx.config.all_bots.get(bot)):
        return False
    has_list = any(found and found[0] != "email" for found in map(lookup_for, config.members))
    people = {*config.owners, *config.members, *isolation.grantees(tx.db, bot, tx.now)}
    return has_list or len(people) > 1 or isolation.has_open_chat(tx.db, bot)


def goes_beyond_owners(tx: Transaction, bot: str) -> bool:
    if not (config := tx.config.all_bots.get(bot)):
        return False
    owners = access.owners(tx, bot)
    return bool(
        {*config.members}.difference(owners)
        or isolation.grantees(tx.db, bot, tx.now).difference(owners)
        or isolation.has_open_chat(tx.db, bot)
    )
