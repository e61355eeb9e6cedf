"""The MCP servers of bot.yaml, as a host gets them with each turn."""

from typing import Literal

from msgspec import field

from bot.link.record import Record

McpProblem = Literal["not_started", "not_ready", "writable", "ended", "timed_out"]
"""Why a turn lacked a server, or the answer to a call."""


class McpServerSpec(Record, frozen=True, tag="McpServerSpec"):
    """A program or a URL. It holds secrets, so it is never stored."""

    name: str
    command: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = field(default_factory=dict)
    is_sse: bool = False
    """It speaks the older transport, which agents call `sse`."""
    timeout: float = 300
    """Seconds that one call may take."""
    sandbox: bool | None = None
    """Whether it is confined as its agent is. None decides that by its name."""
    secrets: tuple[str, ...] = ()
    """The parts of all this that are masked."""

    def __repr__(self) -> str:
        return f"McpServerSpec({self.name!r})"
