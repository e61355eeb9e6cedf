"""Completes the card of a turn that died with its host, by asking the next host for its files."""

from msgspec.structs import replace

from bot.base.codec import decode, encode
from bot.core.gateway import Gateway
from bot.core.jobs import Completion, Job, schedule
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.sessions import card, lifecycle
from bot.sessions.hooks import Ended
from storage import turns


def ask_for_changes(tx: Transaction, ended: Ended) -> None:
    turn, session = ended.turn, ended.session
    if ended.result.changes or turn.state not in ("interrupted", "stopped"):
        return
    boot = tx.hosts[session.host].boot
    if boot and boot != turn.boot and (spec := lifecycle.checkout_of(session)):
        schedule(tx, ListChanges(session.host, link.ListChanges(session.id, spec, turn.id)))


class ListChanges(Job, frozen=True, tag="list_changes"):
    host: str
    request: link.ListChanges

    async def run(self, gateway: Gateway, key: str) -> Completion:
        host = gateway.hosts[self.host]
        try:
            changes = await host.request(key, self.request, link.TurnChanges | None, None)
        except link.Failed:
            changes = None  # The card stays as it is, and /undo says what is wrong.
        return lambda tx: self._show(tx, changes)

    def _show(self, tx: Transaction, changes: link.TurnChanges | None) -> None:
        if changes and (turn := turns.get(tx.db, self.request.turn)) and turn.result:
            result = decode(turn.result, link.Result)
            turn.result = encode(replace(result, changes=tx.config.mask.record(changes)))
            card.draw(tx, turn)
