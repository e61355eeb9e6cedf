"""The topology of a cluster: two gateways on PostgreSQL, and three hosts behind NATS."""

import asyncio
import contextlib
import signal
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from ruamel.yaml import YAML

from bench.chaos.configuration import under_every_name
from bench.chaos.history import Blow, History, Role
from bench.chaos.ledger import Ledger
from bench.chaos.striking import PATIENCE, Striker, agents_of, crewline, pid_of, send, until
from bench.chaos.topology import Fault
from bot.testing.cluster import Cluster, leads, real_parts
from bot.testing.gateway import Gateway, is_running
from bot.testing.machine import Machine
from bot.testing.servers import Cable, Postgres

HOSTS = "one", "two", "three"
ROLES: tuple[Role, ...] = ("gateway", "standby", "relay", "host", "agent")
DEPOSED = "leaders frozen until the standby led, and woken"


class ManyMachines(Striker):
    def __init__(
        self, folder: Path, ledger: Ledger, history: History, tally: Counter[str], seed: int
    ) -> None:
        super().__init__(ledger, history, tally, seed)
        self._folder = folder
        self._gateways = Gateway(folder / "first"), Gateway(folder / "second")
        self._cables: list[Cable] = []

    @property
    def kills(self) -> Sequence[Fault]:
        alone = [partial(self._kill, role) for role in (*ROLES, "gateway", "agent")]
        together: list[tuple[Role, ...]] = [("gateway", "standby"), ("gateway", "relay", "host")]
        return [*alone, *(partial(self._kill, *roles) for roles in together)]

    @property
    def troubles(self) -> Sequence[Fault]:
        freezes = (partial(self._freeze, role) for role in ("gateway", "relay", "host"))
        postgres = partial(self._trouble_storage, self._crash_postgres)
        return [*freezes, postgres, self._crash_nats, self._cut_off, self._depose]

    @property
    def expected(self) -> Sequence[str]:
        others = "crashes of NATS", "crashes of PostgreSQL", "hosts cut off", DEPOSED
        return [*(f"kills of {role}" for role in ROLES), "several killed at once", *others]

    @property
    def restores(self) -> Sequence[Fault]:
        return ()

    @property
    def _services(self) -> Sequence[Gateway]:
        return *self._cluster.machines, *self._gateways

    async def run(self, settings: Mapping[str, Any], release: Path | None) -> None:
        programs, nats = real_parts()
        async with contextlib.AsyncExitStack() as stack:
            self._postgres = stack.enter_context(Postgres(programs))
            database = self._postgres.new_database()
            self._cluster = cluster = Cluster(self._gateways, database=database, nats_program=nats)
            stack.callback(cluster.nats.crash)
            stack.push_async_callback(self._kill_all)
            for gateway in self._gateways:
                gateway.configure({**settings, **cluster.settings})
            cluster.machines += (Machine(self._folder / name, name) for name in HOSTS)
            self._install(release, self._services)
            for machine in cluster.machines:
                self._cables.append(cable := await stack.enter_async_context(Cable(cluster.port)))
                await self._enrol(machine, cable)
            cluster.nats.start()
            async with asyncio.TaskGroup() as tasks:
                for service in self._services:
                    tasks.create_task(self._keep_running(service))
            await asyncio.Event().wait()

    async def reload(self, settings: Mapping[str, Any]) -> None:
        await super().reload({**settings, **self._cluster.settings})

    async def _enrol(self, machine: Machine, cable: Cable) -> None:
        """With the installed version's own command, since that one creates the tables."""
        await crewline(self._gateways[0], "host", "add", machine.name, "--output", machine.config)
        given = YAML(typ="safe").load(machine.config)
        offers = {key: under_every_name(given[key]) for key in ("agents", "workspaces")}
        machine.configure(given | offers | {"link": f"nats://127.0.0.1:{cable.port}"})

    async def until_ready(self) -> None:
        """No session is placed on a host that has never said what it has."""
        await super().until_ready()
        for machine in self._cluster.machines:
            await until(self._is_serving)
            await machine.until_known(next(filter(leads, self._gateways)))

    async def stop(self) -> list[str]:
        self._is_stopping = True
        services = self._services
        for pid in filter(None, map(pid_of, services)):
            send(pid, signal.SIGINT)
        await until(lambda: not (any(map(pid_of, services)) or self._others()), 3 * PATIENCE)
        left = *filter(None, map(pid_of, services)), *(process.pid for process in self._others())
        return [f"the process {pid}" for pid in left]

    async def _kill_all(self) -> None:
        for service in reversed(self._services):
            if service.process:
                await service.signal(signal.SIGKILL)
        for process in self._others():
            send(process.pid, signal.SIGKILL)

    def _others(self) -> list[psutil.Process]:
        return self._naming(machine.state_dir for machine in self._cluster.machines)

    def _find(self, role: Role) -> int | None:
        machine = self._random.choice(self._cluster.machines)
        if role in ("gateway", "standby"):
            fitting = (
                gateway for gateway in self._gateways if leads(gateway) == (role == "gateway")
            )
            return pid_of(next(fitting, None))
        if role == "agent":
            return self._busy_among(set().union(*map(agents_of, self._cluster.machines)))
        return pid_of(machine) if role == "relay" else machine.host_pid

    def _is_serving(self) -> bool:
        return any(
            leads(gateway) and ": connected" in "".join(gateway.lines) for gateway in self._gateways
        )

    def _is_standby(self, gateway: Gateway) -> bool:
        return not leads(gateway)

    async def _await_successor(self, blow: Blow) -> None:
        """Until the gateway has heard of a new host, it may still claim turns for the old one."""

        def are_all_at_work() -> bool:
            hosts = [machine.host_pid for machine in self._cluster.machines]
            return blow.pid not in hosts and all(h and self._ledger.has_heard_of(h) for h in hosts)

        if blow.victim == "host":
            await until(are_all_at_work, 3 * PATIENCE)
        elif blow.victim == "gateway":
            await until(lambda: self._find("gateway") not in (None, blow.pid), 3 * PATIENCE)

    async def _depose(self) -> None:
        await until(self._is_serving)
        if (pid := self._find("gateway")) and send(pid, signal.SIGSTOP):
            with self._noting("pause"):
                await until(lambda: all(map(leads, self._gateways)) or not is_running(pid))
                await asyncio.sleep(self._random.uniform(0, 2))
            self._tally[DEPOSED] += all(map(leads, self._gateways))
            send(pid, signal.SIGCONT)

    async def _crash_postgres(self) -> None:
        with self._noting("database"):
            await asyncio.to_thread(self._postgres.crash)
            await asyncio.sleep(self._random.uniform(0, 2))
            await asyncio.to_thread(self._postgres.start)
        self._tally["crashes of PostgreSQL"] += 1

    async def _crash_nats(self) -> None:
        self._cluster.nats.crash()
        await asyncio.sleep(self._random.uniform(0, 2))
        self._cluster.nats.start()
        self._tally["crashes of NATS"] += 1

    async def _cut_off(self) -> None:
        (cable := self._random.choice(self._cables)).cut()
        await asyncio.sleep(self._random.uniform(2, 25))
        cable.mend()
        self._tally["hosts cut off"] += 1
