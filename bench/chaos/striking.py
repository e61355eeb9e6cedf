"""Kills and freezes of the product's processes, wherever a topology has put them."""

import asyncio
import contextlib
import json
import signal
import sys
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import psutil

from bench.chaos.history import Blow, Event, History, Role
from bench.chaos.ledger import SCRIPT, Ledger
from bench.chaos.topology import Fault
from bot.testing.gateway import Gateway, is_running

PATIENCE = 20.0
"""Seconds to wait for a victim. A fault that finds none is not counted."""


class Striker(ABC):
    _gateways: Sequence[Gateway]

    def __init__(self, ledger: Ledger, history: History, tally: Counter[str], seed: int) -> None:
        self._ledger = ledger
        self._history = history
        self._tally = tally
        self._random = Random(f"{seed} machine")
        self._storage_troubles = 0
        """Odd while the storage is in trouble."""
        self._is_stopping = False
        self._replaced: set[int | None] = set()
        """The old release's processes, once the upgrade has begun."""

    async def until_ready(self) -> None:
        await until(self._is_serving, 3 * PATIENCE)

    async def upgrade(self) -> None:
        """In the manual's order: the standby, the leader, and then each other machine."""
        old = {service: pid_of(service) for service in self._services}
        self._replaced = {*old.values()}
        for service in old:
            del service.environ["PYTHONPATH"]
        gateways = sorted(self._gateways, key=self._is_standby, reverse=True)
        for service in dict.fromkeys((*gateways, *old)):
            if (pid := old[service]) and pid == pid_of(service):
                send(pid, self._random.choice((signal.SIGTERM, signal.SIGKILL)))
                await until(partial(_has_successor, service, pid), 3 * PATIENCE)
        await until(self._is_serving, 3 * PATIENCE)
        for blow in self._history.blows:
            if blow.victim == "upgrade":
                blow.end()
        self._tally["upgrades"] += 1

    async def reload(self, settings: Mapping[str, Any]) -> None:
        with self._noting("reload"):
            for gateway in self._gateways:
                draft = gateway.config.with_suffix(".new")  # It may be read at any moment.
                draft.write_text(json.dumps(settings, default=str))
                draft.replace(gateway.config)
            await asyncio.gather(*map(self._reload, self._gateways))

    @property
    def _services(self) -> Sequence[Gateway]:
        return self._gateways

    @abstractmethod
    def _is_standby(self, gateway: Gateway) -> bool: ...

    @abstractmethod
    def _find(self, role: Role) -> int | None: ...

    @abstractmethod
    def _is_serving(self) -> bool: ...

    @abstractmethod
    async def _await_successor(self, blow: Blow) -> None: ...

    async def _keep_running(self, service: Gateway) -> None:
        """As a service manager would. An end that we did not cause is noted."""
        while not self._is_stopping:
            troubles = self._storage_troubles
            await service.spawn()
            assert service.process
            pid, status = service.process.pid, await service.process.wait()
            await service.signal(signal.SIGKILL)  # Only to read its last lines.
            if status == -signal.SIGKILL or self._is_stopping or pid in self._replaced:
                continue
            had_trouble = troubles % 2 or troubles != self._storage_troubles
            if had_trouble and "".join(service.lines[-1:]).startswith("Crewline cannot run"):
                self._tally["starts refused while the storage was failing"] += 1
            else:
                self._history.exits.append("\n".join((f"status {status}", *service.lines[-25:])))

    def _install(self, release: Path | None, services: Iterable[Gateway]) -> None:
        for service in services:
            self._ledger.equip(service.environ)
            if release:
                service.environ["PYTHONPATH"] = str(release)

    async def _reload(self, gateway: Gateway) -> None:
        """A gateway that has printed nothing may not have its signal handlers yet."""
        await until(lambda: pid_of(gateway) and gateway.lines, 3 * PATIENCE)
        pid, seen = pid_of(gateway), len(gateway.lines)

        def has_reloaded() -> bool:
            is_said = any(line.endswith(" is reloaded.") for line in gateway.lines[seen:])
            return is_said or pid_of(gateway) != pid or self._is_standby(gateway)

        if pid and send(pid, signal.SIGHUP):
            await until(has_reloaded, 3 * PATIENCE)

    @contextlib.contextmanager
    def _noting(self, event: Event) -> Iterator[None]:
        self._history.blows.append(blow := Blow(victim=event))
        try:
            yield
        finally:
            blow.end()

    def _naming(self, folders: Iterable[Path]) -> list[psutil.Process]:
        """Hosts, agents and their children, which all name a folder of ours as an argument."""
        ours = {*map(str, folders), str(self._ledger.folder)}
        found = psutil.process_iter(["cmdline"])
        return [process for process in found if ours & {*(process.info["cmdline"] or ())}]

    def _busy_among(self, agents: set[int]) -> int | None:
        busy = sorted(agents & self._ledger.busy())
        return self._random.choice(busy) if busy else None

    async def _kill(self, *roles: Role) -> None:
        await until(lambda: self._is_serving() and all(map(self._find, roles)))
        victims = [(role, self._find(role)) for role in roles]
        blows = [blow for role, pid in victims if (blow := self._strike(role, pid))]
        self._tally["several killed at once"] += len(blows) > 1
        for blow in blows:
            await self._await_successor(blow)
            blow.end()

    def _strike(self, role: Role, pid: int | None) -> Blow | None:
        blow = Blow(victim=role, pid=pid or 0)
        if not (pid and is_running(pid) and send(pid, signal.SIGKILL)):
            return None
        self._history.blows.append(blow)
        self._tally[f"kills of {role}"] += 1
        return blow

    async def _freeze(self, role: Role) -> None:
        await until(lambda: self._find(role))
        if (pid := self._find(role)) and send(pid, signal.SIGSTOP):
            self._tally[f"{role} frozen"] += 1
            with self._noting("pause") if role == "gateway" else contextlib.nullcontext():
                await until(lambda: not is_running(pid), self._random.uniform(0.3, 3))
                send(pid, signal.SIGCONT)
                await asyncio.sleep(0.2)  # For the calls that the freeze caught on their way out.

    async def _trouble_storage(self, trouble: Fault) -> None:
        await until(self._is_serving)
        self._storage_troubles += 1
        try:
            await trouble()
        finally:
            self._storage_troubles += 1


def pid_of(service: Gateway | None) -> int | None:
    process = service.process if service else None
    return process.pid if process and process.returncode is None else None


def _has_successor(service: Gateway, pid: int) -> bool:
    return pid_of(service) not in (None, pid) and bool(service.lines)


async def crewline(gateway: Gateway, *arguments: str | Path) -> None:
    """Run a command as the operator of this gateway would."""
    argv = sys.executable, "-m", "bot", *arguments, "--config", gateway.config
    process = await asyncio.create_subprocess_exec(
        *argv, env=gateway.environ, cwd=gateway.config.parent, stdout=sys.stderr, stderr=sys.stderr
    )
    if status := await process.wait():
        raise RuntimeError(f"crewline {arguments[0]} exited with {status}; see the file `output`")


def agents_of(machine: Gateway) -> set[int]:
    """Those that write in the ledger. A host's other children are git, and the forge's agent."""
    agents = set()
    with contextlib.suppress(psutil.Error):
        for process in psutil.Process(host).children() if (host := machine.host_pid) else ():
            with contextlib.suppress(psutil.Error):
                if any(str(SCRIPT) in argument for argument in process.cmdline()):
                    agents.add(process.pid)
    return agents


def send(pid: int, number: signal.Signals) -> bool:
    try:
        psutil.Process(pid).send_signal(number)
    except psutil.NoSuchProcess:
        return False
    return True


async def until(condition: Callable[[], object], seconds: float = PATIENCE) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.02)
