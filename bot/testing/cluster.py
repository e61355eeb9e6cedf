"""Gateways and hosts as processes of one machine, with a PostgreSQL database and a NATS server."""

import asyncio
import signal
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bot.base import state
from bot.testing.gateway import Gateway, eventually
from bot.testing.machine import Machine
from bot.testing.servers import Nats, find_nats, find_postgres, free_port

LEADS = "This gateway leads."


class Cluster:
    def __init__(self, gateways: Sequence[Gateway], *, database: str, nats_program: str) -> None:
        self.gateways = gateways
        self.machines: list[Machine] = []
        self.nats = Nats(nats_program, state.BrokerPaths(gateways[0].state_dir).settings)
        self.port = free_port()
        self.settings: dict[str, Any] = {
            "database": database,
            "link": f"nats://127.0.0.1:{self.port}",
            "nats": {"managed": False},
        }
        """For each gateway's bot.yaml."""

    async def enrol(self, folder: Path, *names: str) -> None:
        """Add the machines, which have yet to join, and start NATS with their accounts."""
        for name in names:
            self.machines.append(machine := Machine(folder / name, name))
            await machine.enrol(self.gateways[0])
        self.nats.start()

    async def join(self) -> None:
        await asyncio.gather(*(machine.join() for machine in self.machines))
        for machine in self.machines:
            await machine.until_known(await eventually(self.leader))

    def leader(self) -> Gateway | None:
        """The first that believes so."""
        return next(filter(leads, self.gateways), None)

    async def aclose(self) -> None:
        try:
            for gateway in self.gateways:
                if gateway.process:
                    await gateway.signal(signal.SIGKILL)
            await asyncio.gather(*(machine.aclose() for machine in self.machines))
        finally:
            self.nats.crash()


def leads(gateway: Gateway) -> bool:
    said = [line for line in gateway.lines if line.endswith(" leads.")]
    return bool(gateway.process and gateway.process.returncode is None and said[-1:] == [LEADS])


def real_parts() -> tuple[Path, str]:
    """PostgreSQL's folder and NATS's program, for a command that cannot do without them."""
    if not ((postgres := find_postgres()) and (nats := find_nats())):
        raise SystemExit("Install PostgreSQL and nats-server: apt install postgresql nats-server")
    return postgres, nats
