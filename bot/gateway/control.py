"""The gateway's private socket, on which `crewline status`, `send`, `ask` and `doctor` reach it.

A connection carries one request and then its answers, a line of JSON each.
"""

import asyncio
import contextlib
import hashlib
import logging
import os
import time
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import msgspec

from bot.base import release
from bot.base.codec import encode
from bot.base.deadlines import within
from bot.core.connection import Connection
from bot.core.gateway import Gateway
from bot.core.places import Place
from bot.core.posts import show
from bot.core.transaction import Transaction
from bot.features.live_check.messages import CheckLive
from bot.features.triggers import api_handler
from bot.features.triggers.api_types import ApiRequest
from bot.gateway.control_messages import (
    MAX_TEXT,
    BotState,
    ControlRequest,
    Describe,
    Description,
    RefreshToken,
    Send,
    SendStatus,
    control_socket,
)
from connectors.card import Card
from storage import outbox, overview
from storage.tables import Outbound

log = logging.getLogger(__name__)

MAX_REQUEST = 8 * MAX_TEXT
"""Room for the longest text, since JSON may take six bytes for one."""
REQUEST_DEADLINE = 10.0


async def serve_control(state_dir: Path, gateway: Gateway | None) -> None:
    """Serve until cancelled; a standby passes None. A failure is only logged, as bots run on."""
    started_at = time.time()
    async with asyncio.TaskGroup() as tasks:

        def attend(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = tasks.create_task(_attend(gateway, started_at, reader, writer))
            task.add_done_callback(lambda _: writer.close())

        try:
            path = control_socket(state_dir)
            server = await asyncio.start_unix_server(attend, path, limit=MAX_REQUEST)
        except OSError as error:
            log.error("`crewline status`, `restart`, `send` and `ask` will not work: %s", error)
            return
        try:
            path.chmod(0o600)
            await asyncio.Event().wait()
        finally:
            server.close()
            path.unlink(missing_ok=True)


async def _attend(
    gateway: Gateway | None,
    started_at: float,
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
) -> None:
    try:
        line = await within(REQUEST_DEADLINE, reader.readline())
        request = msgspec.json.decode(line, type=ControlRequest)
        if not gateway:
            standby = Description(
                pid=os.getpid(),
                started_at=started_at,
                version=release.version(),
                bots={},
                is_standby=True,
            )
            writer.write(encode(standby) + b"\n" if isinstance(request, Describe) else b"")
        elif isinstance(request, Send):
            async for status in _send(gateway, request):
                writer.write(encode(status) + b"\n")
        elif isinstance(request, ApiRequest):
            writer.write(encode(await api_handler.serve_operator(gateway, request)) + b"\n")
            await within(REQUEST_DEADLINE, writer.drain())
        elif isinstance(request, CheckLive):
            await _check_live(gateway, request, reader, writer)
        else:
            if isinstance(request, RefreshToken) and gateway.server:
                await gateway.server.refresh_token()
            bots = {name: _state_of(gateway, bot) for name, bot in gateway.bots.items()}
            hosts = {
                host.name: ": ".join(filter(None, (gateway.hosts.health(host.name), host.problem)))
                for host in gateway.hosts
            }
            description = Description(
                pid=os.getpid(),
                started_at=started_at,
                version=release.version(),
                bots=bots,
                hosts=hosts,
            )
            writer.write(encode(description) + b"\n")
    except (OSError, ValueError, msgspec.DecodeError) as error:
        log.warning("A request on the control socket was dropped: %r", error)
    except Exception:
        log.exception("A request on the control socket broke")


async def _check_live(
    gateway: Gateway, request: CheckLive, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    from bot.features.live_check.runner import run_check

    async def until_hung_up() -> None:
        with contextlib.suppress(OSError):
            await reader.read(1)

    async with asyncio.TaskGroup() as tasks:
        hang_up = tasks.create_task(until_hung_up())
        await run_check(gateway, request, lambda news: writer.write(encode(news) + b"\n"), hang_up)
        hang_up.cancel()


def _state_of(gateway: Gateway, bot: Connection) -> BotState:
    return BotState(
        platform=bot.config.platform,
        state="connected" if bot.is_connected else "disconnected",
        problem=gateway.config.mask.text(bot.problem or bot.quota_problem or "") or None,
        link=(bot.is_connected and bot.link) or None,
        pairing_code=bot.pairing.code if bot.pairing else None,
    )


async def _send(gateway: Gateway, request: Send) -> AsyncIterator[SendStatus]:
    bot = request.bot or gateway.config.usual_bot or ""
    if bot not in gateway.bots:
        yield SendStatus("invalid", f"name one of these with --bot: {', '.join(gateway.bots)}")
        return
    place = Place(bot, request.chat, request.thread, request.to_person)
    parts, is_repeat = await gateway.transact(partial(_store, place, request))
    yield SendStatus("stored", is_repeat=is_repeat)
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(request.wait):
            for part in parts:
                await gateway.senders[bot].settled(part.key)
    parts = await gateway.transact(lambda tx: overview.parts_of(tx.db, parts[0].seq))
    if failed := next((part for part in parts if part.state == "failed"), None):
        reason = gateway.config.mask.text(failed.error or "")
        if sent := sum(part.state == "sent" for part in parts):
            reason += f" ({sent} of its {len(parts)} parts were delivered)"
        yield SendStatus("refused", reason, is_repeat)
    elif all(part.state == "sent" for part in parts):
        yield SendStatus("delivered", is_repeat=is_repeat)


def _store(place: Place, request: Send, tx: Transaction) -> tuple[list[Outbound], bool]:
    """Store a message. Returns its rows, and whether they were there already."""
    key = hashlib.sha256(encode(("send", place, request.key))).hexdigest()[:32]
    earlier = outbox.get(tx.db, key)
    lead = earlier or show(tx, place, key, Card(text=request.text))
    return overview.parts_of(tx.db, lead.seq), earlier is not None
