"""The operator's own proxy, through which a sandbox's connections leave the machine."""

import contextlib
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_network
from typing import Self
from urllib.parse import unquote, urlsplit

from bot.link.destinations import WEB_PORTS, Destination


@dataclass(frozen=True, slots=True)
class Upstream:
    host: str
    port: int
    is_tls: bool
    url: str = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    """The header with its login, if it has one."""

    @classmethod
    def parse(cls, url: str) -> Self:
        """Raises `OSError`, whose text does not hold the login."""
        with contextlib.suppress(ValueError):
            parts = urlsplit(url if "://" in url else f"http://{url}")
            if parts.scheme in WEB_PORTS and parts.hostname:
                login = unquote(f"{parts.username}:{parts.password or ''}")
                header = "Proxy-Authorization", f"Basic {b64encode(login.encode()).decode()}"
                headers = (header,) if parts.username else ()
                port = parts.port or WEB_PORTS[parts.scheme]
                return cls(parts.hostname, port, parts.scheme == "https", parts.geturl(), headers)
        raise OSError("the operator's proxy is not an HTTP proxy")


class ProxySettings:
    def __init__(self, *environs: Mapping[str, str]) -> None:
        """A later environment overrides an earlier one, in whichever case each is written."""
        self._settings = {
            kind: environ[name].strip()
            for environ in environs
            for kind in ("http", "https", "all", "no")
            for name in (f"{kind.upper()}_PROXY", f"{kind}_proxy")
            if name in environ
        }

    def proxy_for(self, wanted: Destination, *, is_tunnel: bool) -> Upstream | None:
        """The proxy for a connection, or None for a direct one. Raises `OSError`."""
        # Node's fetch asks for a tunnel for plain HTTP too.
        kind = "https" if is_tunnel and wanted.port != WEB_PORTS["http"] else "http"
        url = self._settings.get(kind) or self._settings.get("all")
        exceptions = self._settings.get("no", "").replace(",", " ").split()
        if not url or wanted.is_loopback or any(_excepts(entry, wanted) for entry in exceptions):
            return None
        return Upstream.parse(url)


def _excepts(entry: str, wanted: Destination) -> bool:
    """Whether an entry of NO_PROXY covers a destination: `*`, a range, or a domain and its port."""
    with contextlib.suppress(ValueError):
        addresses = ip_network(entry, strict=False)
        return bool(wanted.address and wanted.address in addresses)
    with contextlib.suppress(ValueError):
        domain, port = Destination.parse(entry.lstrip("*."))
        return f".{wanted.host}".endswith(f".{domain}") and port in (None, wanted.port)
    return entry == "*"
