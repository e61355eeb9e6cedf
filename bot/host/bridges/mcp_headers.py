"""The headers that MCP's HTTP transport has every server check."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from aiohttp import web

VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
"""What the tool server speaks, newest first."""
RELAYED_VERSIONS = ("2026-07-28", *VERSIONS, "2024-10-07")
"""What an agent and a bridged server may agree on between themselves."""

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost):\d+")


def check_headers(request: web.Request, versions: Sequence[str]) -> None:
    """Refuse a request that a web page has made, or that is in a version not among these."""
    from aiohttp import web

    # A page whose name was pointed at loopback has that name in `Host` too.
    own = f"http://{request.host}" if _LOOPBACK.fullmatch(request.host) else None
    if request.headers.get("Origin") not in (None, own):
        raise web.HTTPForbidden(text="Requests from another origin are refused.")
    if request.headers.get("MCP-Protocol-Version", versions[0]) not in versions:
        raise web.HTTPBadRequest(text=f"The versions of MCP here are {', '.join(versions)}.")
