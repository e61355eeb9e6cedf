"""The hosts that owners have allowed, and how the hosts that run agents learn of them."""

from collections import defaultdict
from typing import Literal

from bot.core.gateway import Gateway
from bot.core.refusals import Refusal
from bot.core.transaction import Transaction
from bot.link import messages as link
from bot.link.destinations import Destination
from bot.sessions import lifecycle
from storage import network_grants
from storage.tables import Session
from storage.tables.network_grants import NetworkGrant

Scope = Literal["session", "workspace"]

MAX_GRANTS = 100
"""For one session, and for one workspace."""


def workspace_of(session: Session) -> str | None:
    return link.workspace_key(spec) if (spec := lifecycle.checkout_of(session)) else None


def of_session(tx: Transaction, session: Session) -> list[NetworkGrant]:
    """Those that hold in a session: its own, and its workspace's."""
    return network_grants.of(tx.db, session.id, workspace_of(session))


def lifts(grant: NetworkGrant, refusal: link.HostRefused) -> bool:
    """Whether a connection that was refused would now be made."""
    is_covered = Destination.parse(grant.destination).covers(Destination.parse(refusal.destination))
    has_address = bool(refusal.address) and refusal.address == grant.address
    return is_covered and (refusal.cause == "unlisted" or has_address)


def add(tx: Transaction, grant: NetworkGrant) -> None:
    others = network_grants.of(tx.db, grant.session_id, grant.workspace)
    if any((it.destination, it.address) == (grant.destination, grant.address) for it in others):
        return
    if len(others) >= MAX_GRANTS:
        raise Refusal("too_many_hosts", limit=MAX_GRANTS)
    tx.db.add(grant)
    _tell_hosts(tx)


def remove(tx: Transaction, grants: list[NetworkGrant]) -> None:
    for grant in grants:
        tx.db.delete(grant)
    _tell_hosts(tx)


def tell_host(tx: Transaction, host: str) -> None:
    tx.then(tx.hosts[host].send, _rules(tx))


async def tell_own_port(gateway: Gateway) -> None:
    """Tell the hosts again if the server has picked its port, as one may have connected before."""
    if (server := gateway.server) and not server.port:
        await server.until_bound()
        await gateway.transact(_tell_hosts)


def _tell_hosts(tx: Transaction) -> None:
    rules = _rules(tx)
    for peer in {tx.hosts.local, *tx.hosts}:
        tx.then(peer.send, rules)


def _rules(tx: Transaction) -> link.NetworkRules:
    sessions: dict[str, tuple[link.HostGrant, ...]] = defaultdict(tuple)
    workspaces: dict[str, tuple[link.HostGrant, ...]] = defaultdict(tuple)
    for row in network_grants.every(tx.db):
        among, key = (sessions, row.session_id) if row.session_id else (workspaces, row.workspace)
        among[key or ""] += (link.HostGrant(row.destination, row.address),)
    server = tx.services.server
    own_ports = (server.port,) if server else ()
    own_urls = (server.public_url,) if server and server.public_url else ()
    return link.NetworkRules(dict(sessions), dict(workspaces), own_ports, own_urls)
