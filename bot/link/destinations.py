"""Where a sandbox may connect to, as people write it under `network:`."""

import contextlib
import re
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple, Self
from urllib.parse import urlsplit

ALL = "all"
WEB_PORTS = {"http": 80, "https": 443}
MAX_NAME = 253

# The last label begins with a letter, or the resolver would read "0x7f.1" as an address.
_NAME = re.compile(r"(\*\.)?([a-z0-9_-]{1,63}\.)*[a-z][a-z0-9_-]{0,62}")


class Destination(NamedTuple):
    host: str
    """A name in lower case and ASCII, a wildcard such as `*.example.com`, or an address."""
    port: int | None = None
    """None stands for the ports of HTTP and HTTPS."""

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a name, a wildcard or an address, with or without a port, or else a URL.

        Raises `ValueError`.
        """
        text = text.strip()
        with contextlib.suppress(ValueError):
            return cls(_plain(ip_address(text)))
        parts = urlsplit(text if "://" in text else f"//{text}")
        if parts.port == 0 or re.search(r"\s", text):
            raise ValueError(text)
        if parts.scheme not in ("", *WEB_PORTS) and not parts.port:
            raise ValueError(text)
        host = (parts.hostname or "").rstrip(".。")
        with contextlib.suppress(ValueError):
            address = cls(_plain(ip_address(host)), parts.port or WEB_PORTS.get(parts.scheme))
            if re.match(r"/\d+$", parts.path) and not parts.scheme:
                host = ""  # A range of addresses.
            else:
                return address
        host = re.sub(r"^\.", "*.", host).encode("idna").decode()
        if len(host) > MAX_NAME or not _NAME.fullmatch(host):
            raise ValueError(text)
        return cls(
            host, parts.port or (WEB_PORTS.get(parts.scheme) if host == "localhost" else None)
        )

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    @property
    def address(self) -> IPv4Address | IPv6Address | None:
        with contextlib.suppress(ValueError):
            return ip_address(self.host)
        return None

    @property
    def is_wildcard(self) -> bool:
        return self.host.startswith("*.")

    @property
    def is_loopback(self) -> bool:
        return self.host == "localhost" or bool(self.address and self.address.is_loopback)

    def covers(self, wanted: "Destination") -> bool:
        ports = (self.port,) if self.port else (None, *WEB_PORTS.values())
        is_named = wanted.host.endswith(self.host[1:]) if self.is_wildcard else False
        return wanted.port in ports and (is_named or wanted.host == self.host)


def _plain(address: IPv4Address | IPv6Address) -> str:
    """An address in its one spelling. An IPv4 address that is written as IPv6 is IPv4."""
    if isinstance(address, IPv6Address) and address.scope_id:
        raise ValueError(address)
    return str(getattr(address, "ipv4_mapped", None) or address)
