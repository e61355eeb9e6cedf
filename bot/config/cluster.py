"""The keys of bot.yaml for running on several machines."""

import importlib.util
import re
from collections.abc import Callable
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, field_validator, model_validator

from bot.config.fields import ConfigPath, Section, problems_at
from connectors.network import is_loopback

NATS_PORT = 4222
NEEDS_EXTRA = "install the cluster extra: pip install '.[cluster]' in Crewline's folder"


def _url(example: str, *schemes: str, needs: str) -> Callable[[str], str]:
    def check(url: str) -> str:
        try:
            parts = urlsplit(url)
            is_valid = url.startswith(schemes) and parts.port != 0 and not re.search(r"\s", url)
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError(f"write a URL such as {example}")
        if not importlib.util.find_spec(needs):
            raise ValueError(f"for this, {NEEDS_EXTRA}")
        return url

    return check


def _is_only_a_server(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or "@" in parts.netloc or parts.path.strip("/") or parts.query:
        raise ValueError(
            "write only a server and a port; `crewline host add` makes the credentials"
        )
    return f"{parts.scheme}://{parts.netloc}" + ("" if parts.port else f":{NATS_PORT}")


LinkUrl = Annotated[
    str,
    AfterValidator(_url("nats://gateway.example:4222", "nats://", "tls://", needs="nats")),
    AfterValidator(_is_only_a_server),
]
DatabaseUrl = Annotated[
    str,
    AfterValidator(
        _url(
            "postgresql://user@db.example/crewline", "postgresql://", "postgres://", needs="psycopg"
        )
    ),
]


class Nats(Section):
    managed: bool = True
    listen: str | None = None
    cert: ConfigPath | None = None
    key: ConfigPath | None = None
    ca: ConfigPath | None = None

    @field_validator("listen")
    @classmethod
    def _has_port(cls, listen: str | None) -> str | None:
        if listen and not re.fullmatch(r"([\w.-]+|\[[\da-f:]+\]):\d{1,5}", listen):
            raise ValueError(f"write an address and a port, such as 0.0.0.0:{NATS_PORT}")
        return listen

    @model_validator(mode="after")
    def _has_its_files(self) -> Self:
        if bool(self.cert) != bool(self.key):
            raise problems_at([(("key" if self.cert else "cert",), "missing; TLS needs both")])
        for name in ("cert", "key", "ca"):
            if (path := getattr(self, name)) and not path.is_file():
                raise problems_at([((name,), f"there is no file {path}")])
        return self


def is_in_the_clear(url: str, nats: Nats) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "nats" and not (
        nats.cert or nats.ca or is_loopback(parts.hostname or "")
    )
