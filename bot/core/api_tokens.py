"""API tokens, and what each may do."""

import hashlib
import re
import secrets
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from bot.link.messages import Permissions
from storage.tables.askers import Asker, AskerKind

SHAPE = re.compile(r"crw_[\w-]{43}", re.ASCII)
OPERATOR = Asker.named(AskerKind.CLI, "local")
"""The name of whoever runs a command on the bot's machine, and so needs no token."""


class Scope(Struct, frozen=True, kw_only=True):
    """What a token may do, as stored with it. An empty field sets no limit."""

    bot: str | None = None
    chats: tuple[str, ...] = ()
    agents: tuple[str, ...] = ()
    workspaces: tuple[str, ...] = ()
    permissions: Permissions | None = None
    role: Literal["member", "owner"] = "member"
    is_for_metrics: bool = False
    """Whether it opens /metrics, and nothing else. No other token opens /metrics."""


def new_token() -> str:
    return f"crw_{secrets.token_urlsafe(32)}"


def digest(text: str) -> str:
    """Hash a token. It is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


@dataclass(frozen=True, slots=True)
class Caller:
    scope: Scope
    token: str | None = None
    """The token's name. A caller on the control socket needs no token."""

    @property
    def asker(self) -> Asker:
        return Asker.named(AskerKind.TOKEN, self.token) if self.token else OPERATOR
