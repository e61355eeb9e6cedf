"""A provider's address as a sandboxed agent is given it, and the secrets that go there."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Protocol
from urllib.parse import unquote

PREFIX = "/model"


class Secret(Protocol):
    """A credential that may change while the agent runs."""

    async def value(self) -> str:
        """Return the present value. Raises `Unavailable`."""

    async def renew(self, refused: str) -> None:
        """Try to replace a value that the provider has refused."""


class Unavailable(Exception):
    """A credential cannot be had. The message is shown to the agent, so it holds no secret."""


@dataclass(frozen=True, slots=True)
class FixedSecret:
    text: str = field(repr=False)

    async def value(self) -> str:
        return self.text

    async def renew(self, refused: str) -> None:
        pass


@dataclass(slots=True, kw_only=True, repr=False)
class Route:
    server: str
    """The tool server's URL."""
    provider: str
    """The provider's base URL."""
    paths: tuple[str, ...]
    """Patterns of the paths below it that may be asked for."""
    environ: Mapping[str, str]
    """The variables that name the proxy and the certificates for reaching it."""
    authorities: tuple[str, ...] = ()
    """Files of certificates to trust, beside those that the usual variables name."""
    identity: tuple[str, str | None, str] | None = None
    """A client certificate's file, its key's file and that key's passphrase."""
    headers: dict[str, str | Secret] = field(default_factory=dict)
    """Added to every request, like `query`. The agent never has them."""
    query: dict[str, str] = field(default_factory=dict)
    keys: dict[str, Secret] = field(default_factory=dict)
    """What each placeholder stands for."""
    name: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def url(self) -> str:
        """The base URL to give the agent."""
        return f"{self.server}{PREFIX}/{self.name}"

    def placeholder(self, key: str | Secret, *, spelled: str = "") -> str:
        """Return what to give the agent in place of a key. `spelled` is for one that it parses."""
        spelled = spelled or f"crewline-placeholder-{secrets.token_hex(12)}"
        self.keys[spelled] = FixedSecret(key.strip()) if isinstance(key, str) else key
        return spelled

    def allows(self, path: str) -> bool:
        """Whether a path, as it was sent, is one of `paths` however a server may read it."""
        plain = unquote(path)
        is_odd = any(sign in plain for sign in ("..", "\\", "%", "//")) or not plain.isprintable()
        return not is_odd and any(fnmatchcase(plain, pattern) for pattern in self.paths)

    @property
    def fixed_keys(self) -> list[str]:
        return [key.text for key in self.keys.values() if isinstance(key, FixedSecret)]
