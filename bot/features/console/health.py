"""/healthz: whether a message that came now would be stored and answered."""

import asyncio
import time
from typing import Literal

from aiohttp import web
from sqlmodel import Session as Db

from bot.core.fleet import Fleet
from bot.core.gateway import Gateway
from bot.link.peer import Peer
from storage import alerts, marks
from storage.errors import StorageError

PROBED = "probed"
"""The mark that shows that the database can be written."""
FRESH_FOR = 1.0
DEADLINE = 5.0


def host_state(
    hosts: Fleet, host: Peer, *, running: int
) -> Literal["up", "draining", "idle", "silent", "away"]:
    if host.is_silent:
        return "silent"
    if host.boot:
        return "draining" if hosts.profile(host.name).is_draining else "up"
    return "idle" if host is hosts.local and not running else "away"


class Health:
    """Answers /healthz. Anyone may ask, so all who ask within a second share one write."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self._probe: asyncio.Task[bool] | None = None
        self._probed_at = 0.0

    async def answer(self, request: web.Request) -> web.Response:
        is_up = await self.is_up()
        return web.json_response(
            {"status": "up" if is_up else "down"}, status=200 if is_up else 503
        )

    async def is_up(self) -> bool:
        if not self._probe or (
            self._probe.done() and time.monotonic() > self._probed_at + FRESH_FOR
        ):
            self._probe, self._probed_at = asyncio.create_task(self._look()), time.monotonic()
        probe = self._probe
        await asyncio.wait([probe], timeout=DEADLINE)
        return probe.done() and probe.result()

    async def _look(self) -> bool:
        gateway = self._gateway

        def write(db: Db) -> set[str]:
            marks.put(db, PROBED, time.time())
            return {
                alert.subject for alert in alerts.still_open(db) if alert.kind == "connector_down"
            }

        try:
            long_down = await gateway.database.run(write)
        except StorageError:
            return False
        has_lost_bot = any(
            bot.is_refused or (not bot.is_connected and name in long_down)
            for name, bot in gateway.bots.items()
        )
        takers = [host for host in gateway.hosts if gateway.hosts.profile(host.name).max_running]
        has_host = any(
            host_state(gateway.hosts, host, running=0) in ("up", "idle") for host in takers
        )
        return has_host and not (has_lost_bot or gateway.stopping.is_set())
