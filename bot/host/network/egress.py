"""Gives a sandbox its network: the proxy, the ports on its list, and our own servers."""

import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from ipaddress import ip_network
from itertools import count
from typing import Protocol

from bot.host.network import defaults
from bot.host.network.dialer import Dialer
from bot.host.network.policy import Policy
from bot.host.network.proxy import Proxy
from bot.host.network.refusals import REFUSALS
from bot.host.network.upstream import ProxySettings
from bot.host.network.variables import proxy_variables
from bot.host.system.loopback import Address, Handler, Ports
from bot.host.system.mirrors import Mirror
from bot.host.system.site import Site
from bot.link import messages as link
from bot.link.destinations import ALL, Destination

PROXY_PORT = 31280
MAX_FORWARDED_NAMES = 50
_STAND_INS = ip_network("127.77.0.0/24")
"""A sandbox has no DNS, so each listed `name:port` gets one of these in its /etc/hosts."""
_LOOPBACK = "127.0.0.1", "::1"
_COMPATIBLE = "OPENAI_*", "ANTHROPIC_*"
"""The variables of the two APIs that most agents can be pointed at."""

SERVICES: dict[Address, Handler] = {}
"""The host's own servers, which answer in every sandbox at the address that they have outside."""


class AgentTraits(Protocol):
    """The part of a driver's `Traits` that bears on the network."""

    @property
    def converses(self) -> bool: ...
    @property
    def variables(self) -> tuple[str, ...]: ...
    @property
    def providers(self) -> tuple[str, ...]: ...
    @property
    def needless_hosts(self) -> tuple[str, ...]: ...
    @property
    def startup_hosts(self) -> tuple[str, ...]: ...


@dataclass(slots=True)
class _Current:
    rules: link.NetworkRules


CURRENT = _Current(link.NetworkRules())
"""The grants and the bot's own addresses. The gateway sends them before any turn or request."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionNetwork:
    session: str
    workspace: str
    listed: tuple[str, ...]
    traits: AgentTraits | None = field(compare=False)
    remote: Callable[[], Awaitable[str]] | None = field(compare=False)

    async def ports(self, env: Mapping[str, str], mirrors: Sequence[Mirror]) -> Ports:
        """What listens inside a new sandbox, and how its programs find that."""
        listed = [Destination.parse(entry) for entry in self.listed if entry != ALL]
        policy = await self._policy(listed, env, [mirror.origin for mirror in mirrors])
        dialer = Dialer(partial(self._with_grants, policy), ProxySettings(os.environ, env))
        proxy = Proxy(dialer, self._tell, mirrors)
        handlers: dict[Address, Handler] = {
            (host, entry.port): partial(proxy.forward, entry)
            for entry in policy.named
            if entry.is_loopback and entry.port
            for host in (_LOOPBACK if entry.host == "localhost" else (entry.host,))
        }
        handlers |= SERVICES
        address = next(at for n in count(PROXY_PORT) if (at := ("127.0.0.1", n)) not in handlers)
        direct = dict.fromkeys(("localhost", *_LOOPBACK, "0.0.0.0", *(at for at, _ in handlers)))
        variables = proxy_variables(address, ",".join(direct), env)
        handlers[address] = proxy.serve
        forwarded = [*filter(_is_name_with_port, listed)][:MAX_FORWARDED_NAMES]
        hosts = {entry.host: str(_STAND_INS[n]) for n, entry in enumerate(forwarded, 1)}
        for entry in forwarded:
            assert entry.port
            handlers[hosts[entry.host], entry.port] = partial(proxy.forward, entry)
        return Ports(handlers, variables, hosts)

    async def _policy(
        self, listed: Sequence[Destination], env: Mapping[str, str], mirrors: Sequence[str]
    ) -> Policy:
        own_forge, public_forge = defaults.forge_of(await self.remote() if self.remote else "")
        named = [*(it for it in listed if not it.is_wildcard), *own_forge, *defaults.mirrors(env)]
        named += defaults.in_urls(mirrors)
        public = [*(it for it in listed if it.is_wildcard), *public_forge, *defaults.REGISTRIES]
        if self.traits and self.traits.converses:
            named += defaults.base_urls(env, (*self.traits.variables, *_COMPATIBLE))
            public += map(Destination, self.traits.providers)
        return Policy(named=named, public=public, is_open=ALL in self.listed)

    def _with_grants(self, policy: Policy) -> Policy:
        rules = CURRENT.rules
        grants = *rules.sessions.get(self.session, ()), *rules.workspaces.get(self.workspace, ())
        own_names = [*defaults.in_urls(rules.own_urls)]
        return replace(policy, grants=grants, own_ports=rules.own_ports, own_names=own_names)

    async def _tell(self, refusal: link.HostRefused) -> None:
        if not (refusal.cause == "unlisted" and self._is_needless(refusal.destination)):
            await REFUSALS.tell(self.session, refusal)

    def _is_needless(self, destination: str) -> bool:
        """Whether the agent tries a host by itself and works without it, so no card need say."""
        if not self.traits:
            return False
        at_start = () if REFUSALS.has_used_tools(self.session) else self.traits.startup_hosts
        hosts = map(Destination, (*self.traits.needless_hosts, *at_start))
        return any(host.covers(Destination.parse(destination)) for host in hosts)


def online(
    site: Site,
    session: str,
    workspace: link.WorkspaceSpec,
    *,
    traits: AgentTraits | None = None,
    remote: Callable[[], Awaitable[str]] | None = None,
) -> Site:
    """The same site with the session's network. Without this, a sandbox has none at all.

    `traits` are those of the agent that runs there, and `remote` gives the workspace's git remote.
    """
    if not (site.sandbox and workspace.sandbox) or site.sandbox.network:
        return site
    network = SessionNetwork(
        session=session,
        workspace=link.workspace_key(workspace),
        listed=workspace.sandbox.network,
        traits=traits,
        remote=remote,
    )
    return replace(site, sandbox=replace(site.sandbox, network=network))


def _is_name_with_port(entry: Destination) -> bool:
    return bool(entry.port) and not (entry.address or entry.is_wildcard or entry.is_loopback)
