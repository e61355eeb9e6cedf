"""The one way out to the network, so that the proxy and the CA apply to every request."""

from __future__ import annotations

import ipaddress
import logging
import ssl
from collections.abc import Awaitable, Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    import aiohttp
    from aiohttp.connector import Connection

log = logging.getLogger(__name__)

CA_FILE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")


class Network:
    """Makes HTTP sessions that follow the proxy and CA variables of `environ`."""

    def __init__(
        self, environ: Mapping[str, str], *, fence: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        """Every request waits for `fence` first."""
        self._environ = environ
        self._fence = fence
        self._generation = 0

    def proxy_for(self, url: str) -> str | None:
        parts = urlsplit(url)
        host = parts.hostname or ""
        scheme = "https" if parts.scheme in ("https", "wss") else "http"
        proxy = self._variable(f"{scheme}_proxy") or self._variable("all_proxy")
        if not proxy or is_loopback(host):
            return None
        exceptions = self._variable("no_proxy").replace(",", " ").split()
        if any(_covers(entry, host, parts.port) for entry in exceptions):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """The TLS context, which trusts the system's authorities and any private one."""
        context = ssl.create_default_context()
        # From Python 3.13 on, this flag refuses the authority that plain `openssl req -x509` makes.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        files = {self._environ.get(name) for name in CA_FILE_VARIABLES}
        for file in filter(None, files):
            try:
                context.load_verify_locations(cafile=file)
            except OSError as error:
                log.warning("The certificates in %s are not used: %s", file, error)
        if folder := self._environ.get("SSL_CERT_DIR"):
            context.load_verify_locations(capath=folder)
        return context

    def retire_connections(self) -> None:
        """Send no further request on a connection that is open now. Those in flight go on."""
        self._generation += 1

    def session(self) -> aiohttp.ClientSession:
        """A pooled session that picks the proxy itself, for sockets and redirects too.

        Whatever proxy a caller names is ignored: SDKs guess theirs without regard to NO_PROXY.
        """
        import aiohttp
        from yarl import URL

        network = self
        generations = WeakKeyDictionary[Any, int]()

        class Pool(aiohttp.TCPConnector):
            async def connect(self, *arguments: Any, **options: Any) -> Connection:
                while True:
                    connection = await super().connect(*arguments, **options)
                    now = network._generation
                    if generations.setdefault(connection.protocol, now) == now:
                        return connection
                    connection.close()

        class Request(aiohttp.ClientRequest):
            def __init__(self, method: str, url: URL, **options: Any) -> None:
                proxy = network.proxy_for(str(url))
                options["proxy"] = URL(proxy) if proxy else None
                super().__init__(method, url, **options)

        async def wait_for_fence(*_: object) -> None:
            if self._fence:
                await self._fence()

        # Without a private authority, aiohttp's own context spares a second copy of the system's.
        has_private = any(map(self._environ.get, (*CA_FILE_VARIABLES, "SSL_CERT_DIR")))
        # Not a middleware, since one that a request names would take its place.
        fenced = aiohttp.TraceConfig()
        fenced.on_request_start.append(wait_for_fence)
        return aiohttp.ClientSession(
            trace_configs=[fenced] if self._fence else None,
            connector=Pool(ssl=self.tls if has_private else True),
            request_class=Request,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(total=None, connect=15, sock_read=30),
        )

    def _variable(self, name: str) -> str:
        return (self._environ.get(name) or self._environ.get(name.upper(), "")).strip()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_base_url(url: str) -> bool:
    """Whether this is an HTTP address with no login, query or fragment."""
    parts = urlsplit(url)
    is_web = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    return bool(is_web) and not (parts.username or parts.query or parts.fragment)


def _covers(entry: str, host: str, port: int | None) -> bool:
    """Whether a NO_PROXY entry (`*`, a domain, `host:port` or an address range) covers a host."""
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        domain, _, only_port = entry.lower().lstrip("*.").partition(":")
    if only_port and only_port != str(port or 443):
        return False
    return entry == "*" or host == domain or host.endswith(f".{domain}")
