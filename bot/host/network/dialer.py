"""Opens the proxy's connections to the outside, but only those that the policy allows."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from bot.base.deadlines import within
from bot.host.network import addresses
from bot.host.network.messages import HttpStream
from bot.host.network.operator_trust import operator_context
from bot.host.network.policy import Policy
from bot.host.network.streams import Stream, connect
from bot.host.network.upstream import ProxySettings, Upstream
from bot.host.system.mirrors import Tls
from bot.link.destinations import Destination

CONNECT_DEADLINE = 30.0
RESOLVE_DEADLINE = 5.0
"""How long a look-up may take before the name is left to the operator's proxy."""


@dataclass(frozen=True, slots=True)
class Dialer:
    """Its methods raise `Refused` for a forbidden destination, and `OSError` if it is down."""

    policy: Callable[[], Policy]
    """Asked for each connection, so that what an owner allows holds at once."""
    settings: ProxySettings

    @contextlib.asynccontextmanager
    async def tunnel(self, wanted: Destination) -> AsyncIterator[HttpStream]:
        """A connection that leads to the destination, through the operator's proxy if need be."""
        import h11

        outside, upstream = await within(CONNECT_DEADLINE, self._open(wanted, is_tunnel=True))
        with contextlib.closing(outside.writer):
            server = HttpStream(outside, is_server=False)
            if upstream:
                headers = [("Host", str(wanted)), *upstream.headers]
                request = h11.Request(method="CONNECT", target=str(wanted), headers=headers)
                await server.send(request, h11.EndOfMessage())
                answer = await within(CONNECT_DEADLINE, server.receive())
                if answer.status_code != 200:
                    raise OSError(f"the operator's proxy answered with status {answer.status_code}")
            yield server

    @contextlib.asynccontextmanager
    async def for_request(
        self, wanted: Destination, tls: Tls | None
    ) -> AsyncIterator[tuple[Stream, Upstream | None]]:
        """A connection for one HTTP request, and the operator's proxy if that is its other end."""
        if tls:
            async with self.tunnel(wanted) as tunnel:
                await tunnel.stream.writer.start_tls(tls.outside, server_hostname=wanted.host)
                yield tunnel.stream, None
        else:
            outside, upstream = await within(CONNECT_DEADLINE, self._open(wanted, is_tunnel=False))
            with contextlib.closing(outside.writer):
                yield outside, upstream

    async def _open(
        self, wanted: Destination, *, is_tunnel: bool
    ) -> tuple[Stream, Upstream | None]:
        """Connect to an address that has been checked, or else to the operator's proxy."""
        assert wanted.port
        (policy := self.policy()).admit(wanted)
        if not (upstream := self.settings.proxy_for(wanted, is_tunnel=is_tunnel)):
            chosen = policy.choose(wanted, await addresses.resolve(wanted))
            return await connect([str(address) for address in chosen], wanted.port), None
        try:
            found = await within(RESOLVE_DEADLINE, addresses.resolve(wanted))
        except OSError:  # Behind a proxy, often only the proxy knows the names outside.
            found = {}
        policy.choose(wanted, found)
        tls = await operator_context() if upstream.is_tls else None
        streams = await asyncio.open_connection(upstream.host, upstream.port, ssl=tls)
        return Stream(*streams), upstream
