"""A check by the gateway that runs, since a second connection would take people's events."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from bot.base.codec import encode
from bot.base.deadlines import within
from bot.cli import control_client
from bot.features.live_check.messages import CheckLive, Invalid, Progress
from bot.gateway.control_messages import control_socket

PATIENCE = 120.0
"""Seconds that one step may take, besides the wait for a person."""


async def check(
    state_dir: Path,
    request: CheckLive,
    tell: Callable[[Progress], None],
    interruption: asyncio.Future[Any],
) -> None:
    if not (gateway := await asyncio.to_thread(control_client.describe, state_dir)):
        tell(Invalid("The gateway is starting or stopping, or another check runs. Try again."))
    elif gateway.is_standby:
        tell(Invalid("This gateway stands by. Run the check on the machine whose gateway leads."))
    elif not await _ask(state_dir, request, tell, interruption):
        tell(Invalid("The running gateway did not take the check. Run: crewline restart"))


async def _ask(
    state_dir: Path,
    request: CheckLive,
    tell: Callable[[Progress], None],
    interruption: asyncio.Future[Any],
) -> bool:
    """Pass on what the gateway says until it hangs up, and return whether it said anything."""
    has_answered = False
    with suppress(OSError):
        reader, writer = await asyncio.open_unix_connection(control_socket(state_dir))
        with closing(writer):
            writer.write(encode(request) + b"\n")
            interruption.add_done_callback(lambda _: writer.write_eof())
            while (line := await within(request.wait + PATIENCE, reader.readline()))[-1:] == b"\n":
                tell(msgspec.json.decode(line, type=Progress))
                has_answered = True
    return has_answered
