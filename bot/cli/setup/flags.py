"""The answers that `crewline setup` was given beforehand. None means: ask, or take the default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True, kw_only=True)
class Flags:
    agent: str | None
    workspace: str | None
    platform: str | None
    name: str | None
    owners: str | None
    members: str | None
    sandbox: bool | None
    api_url: str | None
    registration_urls: Sequence[str]
    credentials: Mapping[str, str | None] = field(repr=False)
    """By their key in a bot's section."""
