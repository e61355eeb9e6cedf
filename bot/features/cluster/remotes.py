"""Keeps a link to each host in the database, which `crewline host` changes from outside."""

import asyncio
from functools import partial

from bot.base import retries
from bot.base.codec import encode
from bot.core import alerts
from bot.core.fleet import LOOK_EVERY, profile_of
from bot.core.gateway import Gateway
from bot.core.transaction import Transaction
from bot.features.cluster import broker, moves
from bot.link import messages as link
from bot.link.remote import RemoteHost
from bot.sessions import queue
from bot.sessions.reports import Reports
from storage import hosts, slots, turns
from storage.tables.hosts import Host


class Remotes:
    def __init__(self) -> None:
        self._peers: dict[str, RemoteHost] = {}
        """The hosts by public key, since a name may be removed and added again."""

    def review(self, tx: Transaction) -> list[Host]:
        rows, fleet = hosts.every(tx.db), tx.hosts
        for key in self._peers.keys() - {row.public_key for row in rows}:
            gone = self._peers.pop(key)
            fleet.drop(gone.name)
            tx.then(gone.dismiss)
            _forget(tx, gone.name)
        for row in rows:
            peer = self._peers.get(row.public_key) or self._peer_for(tx, row)
            before, profile = fleet.profile(row.name), profile_of(row)
            if row.name not in fleet.profiles or before != profile:
                fleet.put(peer, profile)
                queue.redraw_waiting(tx, row.name)
            if row.drain:
                _drain(tx, row)
        return rows

    def recover(self, tx: Transaction) -> None:
        """Load the hosts, and forget any that were removed while no gateway ran."""
        self.review(tx)
        known = {link.LOCAL, *tx.hosts.profiles}
        for gone in slots.unfinished_by_host(tx.db).keys() - known:
            _forget(tx, gone)

    async def run(self, gateway: Gateway) -> None:
        links: dict[str, asyncio.Task[None]] = {}
        server = broker.NatsServer(gateway.config) if gateway.config.nats.managed else None
        async with asyncio.TaskGroup() as tasks:
            known: set[str] | None = None
            while True:
                rows = await gateway.transact(self.review)
                if server and known != (keys := {row.public_key for row in rows}):
                    await retries.retry_connection(OSError, "Configuring NATS")(
                        asyncio.to_thread, broker.configure, gateway.config, rows
                    )
                    if known is None:
                        keep = retries.retry_connection(
                            (broker.BrokerError, OSError), "Running NATS"
                        )
                        tasks.create_task(keep(server.run))
                    await server.reload()
                    known = keys
                for key in links.keys() - self._peers.keys():
                    links.pop(key).cancel()
                for key in self._peers.keys() - links.keys():
                    peer = self._peers[key]
                    links[key] = tasks.create_task(peer.run(_Reports(gateway, peer)))
                await asyncio.sleep(LOOK_EVERY)

    def _peer_for(self, tx: Transaction, row: Host) -> RemoteHost:
        address = broker.address(tx.config, row.gateway_credential)
        peer = RemoteHost(row.name, address, fence=tx.services.fence)
        peer.is_expected, self._peers[row.public_key] = row.is_expected, peer
        return peer


def _drain(tx: Transaction, row: Host) -> None:
    if row.drain == "move":
        moves.empty(tx, row.name)
    queue.redraw_waiting(tx, row.name)
    tx.then(tx.hosts[row.name].send, link.Suspend())


def _forget(tx: Transaction, host: str) -> None:
    alerts.clear(tx, "host_away", host, has_recovered=False)
    _abandon(tx, host)
    queue.redraw_waiting(tx, host)


def _abandon(tx: Transaction, host: str) -> None:
    """Cut short a host's active turns, since no result will come from it."""
    for turn in turns.active(tx.db, host):
        queue.cut_short(tx, turn, link.Result())


class _Reports(Reports):
    def __init__(self, gateway: Gateway, peer: RemoteHost) -> None:
        super().__init__(gateway, peer.name)
        self._peer = peer

    async def on_hello(self, hello: link.Hello) -> None:
        await self._gateway.transact(partial(self._note, hello.offer))
        await super().on_hello(hello)

    async def on_left(self) -> None:
        self._peer.boot, self._peer.is_expected = None, False
        await self._gateway.transact(self._note_left)

    def _note(self, offer: link.Offer | None, tx: Transaction) -> None:
        if row := tx.db.get(Host, self._host):
            row.is_expected, row.offer = True, encode(offer) if offer else None
            tx.hosts.put(self._peer, profile_of(row))
            self._peer.is_silent = False

    def _note_left(self, tx: Transaction) -> None:
        if row := tx.db.get(Host, self._host):
            row.is_expected = False
        _abandon(tx, self._host)
        queue.redraw_waiting(tx, self._host)
