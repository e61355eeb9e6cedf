"""Commands about bot.yaml."""

import asyncio

from bot.base.roles import Role
from bot.config.load import load_again
from bot.config.source import ConfigError
from bot.core import posts
from bot.core.commands import Category, Changes, command
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.places import Place
from bot.core.transaction import Transaction
from bot.link.messages import Failure
from bot.router import failed_changes
from bot.router.call import Call
from bot.router.failed_changes import Change
from bot.sessions.failures import failure_card
from connectors.card import Card, Quote

MAX_PROBLEMS = 2000


@command("reload", Category.OPERATION, role=Role.OWNER, changes=Changes.SESSION)
def reload(call: Call) -> None:
    """Apply a changed bot.yaml without dropping a turn. If it is wrong, the old one stays."""
    schedule(call.tx, Reload(call.place, call.sender.id), call.requester, holds=True)


class Reload(Job, frozen=True, tag="reload"):
    place: Place
    person: str = ""

    async def run(self, gateway: Gateway, key: str) -> Completion:
        try:
            await asyncio.to_thread(load_again, gateway.config)
        except ConfigError as error:
            problems = str(error)[:MAX_PROBLEMS]
            return lambda tx: self._refuse(tx, problems)
        return self.end

    def end(self, tx: Transaction) -> None:
        posts.say(tx, self.place, tx.i18n(self.place).markdown("reply.reloading"))
        tx.then(tx.services.must_reload.set)

    def _refuse(self, tx: Transaction, problems: str) -> None:
        quote = Quote(title=tx.i18n(self.place).plain("reply.not_reloaded"), body=problems)
        self._report(tx, Card(quote=quote))

    def give_up(self, tx: Transaction, failure: Failure) -> bool:
        self._report(tx, failure_card(tx, self.place, failure))
        return True

    def _report(self, tx: Transaction, why: Card) -> None:
        change = Change(self.person, "reload", None, is_for_chat=True)
        failed_changes.report(tx, self.place, change, why)
