"""Keeps a link to each host in the database, which `crewline host` changes from outside."""

import asyncio
from functools import partial

from bot.base import retries
from bot.base.codec import encode
from bot.core import alerts
from bot.core.fleet import LOOK_EVERY, profile_of
from bot.core.transaction import Hub, Work
from bot.features.cluster import broker, moves
from bot.link import messages as link
from bot.link.remote import RemoteHost
from bot.sessions import queue
from bot.sessions.reports import Reports
from storage import hosts, slots, turns
from storage.tables.hosts import Host


class Remotes:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._peers: dict[str, RemoteHost] = {}
        """By public key, since a name may be removed and added again."""

    def review(self, work: Work) -> list[Host]:
        """Make the fleet what the table says."""
        rows, fleet = hosts.every(work.db), work.hub.hosts
        for key in self._peers.keys() - {row.public_key for row in rows}:
            gone = self._peers.pop(key)
            fleet.drop(gone.name)
            work.then(gone.dismiss)
            _forget(work, gone.name)
        for row in rows:
            peer = self._peers.get(row.public_key) or self._peer_for(row)
            before, profile = fleet.profile(row.name), profile_of(row)
            if row.name not in fleet.profiles or before != profile:
                fleet.put(peer, profile)
                moves.redraw_waiting(work, row.name)
            if row.drain:
                _drain(work, row)
        return rows

    def pick_up(self, work: Work) -> None:
        """A host may have been removed while no gateway ran."""
        self.review(work)
        known = {link.LOCAL, *work.hub.hosts.profiles}
        for gone in slots.unfinished_by_host(work.db).keys() - known:
            _forget(work, gone)

    async def run(self) -> None:
        hub, links = self._hub, dict[str, asyncio.Task[None]]()
        server = broker.Server(hub.config) if hub.config.nats.managed else None
        async with asyncio.TaskGroup() as tasks:
            known: set[str] | None = None
            while True:
                rows = await hub.transact(self.review)
                if server and known != (keys := {row.public_key for row in rows}):
                    await retries.doggedly(OSError, "Configuring NATS")(
                        asyncio.to_thread, broker.configure, hub.config, rows
                    )
                    if known is None:
                        keep = retries.doggedly((broker.BrokerError, OSError), "Running NATS")
                        tasks.create_task(keep(server.run))
                    await server.reload()
                    known = keys
                for key in links.keys() - self._peers.keys():
                    links.pop(key).cancel()
                for key in self._peers.keys() - links.keys():
                    peer = self._peers[key]
                    links[key] = tasks.create_task(peer.run(_Reports(hub, peer)))
                await asyncio.sleep(LOOK_EVERY)

    def _peer_for(self, row: Host) -> RemoteHost:
        address = broker.address(self._hub.config, row.gateway_credential)
        peer = RemoteHost(row.name, address, fence=self._hub.database.fence)
        peer.is_expected, self._peers[row.public_key] = row.is_expected, peer
        return peer


def _drain(work: Work, row: Host) -> None:
    if row.drain == "move":
        moves.empty(work, row.name)
    moves.redraw_waiting(work, row.name)
    work.then(work.hub.hosts[row.name].send, link.Suspend())


def _forget(work: Work, host: str) -> None:
    alerts.clear(work, "host_away", host, has_recovered=False)
    _abandon(work, host)
    moves.redraw_waiting(work, host)


def _abandon(work: Work, host: str) -> None:
    """No result is to come from this host."""
    for turn in turns.active(work.db, host):
        queue.cut_short(work, turn, link.Result())


class _Reports(Reports):
    def __init__(self, hub: Hub, peer: RemoteHost) -> None:
        super().__init__(hub, peer.name)
        self._peer = peer

    async def on_hello(self, hello: link.Hello) -> None:
        await self._hub.transact(partial(self._note, hello.offer))

    async def on_left(self) -> None:
        self._peer.boot, self._peer.is_expected = None, False
        await self._hub.transact(self._see_off)

    def _note(self, offer: link.Offer | None, work: Work) -> None:
        if row := work.db.get(Host, self._host):
            row.is_expected, row.offer = True, encode(offer) if offer else None
            work.hub.hosts.put(self._peer, profile_of(row))
            self._peer.is_silent = False

    def _see_off(self, work: Work) -> None:
        if row := work.db.get(Host, self._host):
            row.is_expected = False
        _abandon(work, self._host)
        moves.redraw_waiting(work, self._host)
