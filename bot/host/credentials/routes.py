"""A provider's address as a sandboxed agent is given it, and the secrets that go there."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Protocol
from urllib.parse import unquote

from bot.host.credentials.model_access import ModelAccess

PREFIX = "/model"
PLACEHOLDER = "crewline-placeholder-"
"""How a placeholder begins."""
_ANSWERS = (
    *("/completions", "/responses", "/responses/compact", "/chat", "/language-model"),
    *("/messages", "/messages/count_tokens", "/embeddings"),
    *(":generateContent", ":streamGenerateContent", ":countTokens", ":rawPredict"),
    *(":streamRawPredict", ":embedContent", ":batchEmbedContents"),
    *("/invoke", "/invoke-with-response-stream", "/converse", "/converse-stream", "/count-tokens"),
)
INFERENCE = *(f"POST *{end}" for end in _ANSWERS), "GET */models", "GET */models/*"
"""The requests for answers and for models, in the APIs of all providers."""

_COUNTING = "count_tokens", "count-tokens", "countTokens"
_AMBIGUOUS = "..", "\\", "%", "//", "?", "#", ";"


def new_placeholder() -> str:
    return PLACEHOLDER + secrets.token_hex(12)


def is_paid(method: str, path: str) -> bool:
    return method != "GET" and not path.endswith(_COUNTING)


def is_paid_by_token(path: str) -> bool:
    return path.endswith(_ANSWERS)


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
    requests: tuple[str, ...]
    """Patterns of what may be asked for below it, such as `POST /v1/*`."""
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
    access: ModelAccess | None = None
    """Admits and counts the paid calls of a session. An aside and a terminal have none."""
    name: str = field(default_factory=lambda: secrets.token_hex(16))

    @property
    def url(self) -> str:
        """The base URL to give the agent."""
        return f"{self.server}{PREFIX}/{self.name}"

    def placeholder(self, key: str | Secret, *, spelled: str = "") -> str:
        """Return what to give the agent in place of a key. `spelled` is for one that it parses."""
        spelled = spelled or new_placeholder()
        self.keys[spelled] = FixedSecret(key.strip()) if isinstance(key, str) else key
        return spelled

    def allows(self, method: str, path: str) -> bool:
        """Whether a request is one of `requests`, however a server may read its raw path."""
        plain = unquote(path)
        if any(sign in plain for sign in _AMBIGUOUS) or not plain.isprintable():
            return False
        return any(fnmatchcase(f"{method} {plain}", pattern) for pattern in self.requests)

    @property
    def fixed_keys(self) -> list[str]:
        return [key.text for key in self.keys.values() if isinstance(key, FixedSecret)]
