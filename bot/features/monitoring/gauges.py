"""Measures memory, load and disk use, of the machine or of the cgroup that limits us."""

import contextlib
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from bot.config.alerts import Resource

SMOOTHING = 120.0
"""Seconds over which a control group's demand for CPU is averaged."""


class Gauges:
    def __init__(self, folder: Path, *, root: Path = Path("/")) -> None:
        self._folder = folder
        self._root = root
        self._demand = 0.0
        self._last: tuple[float, float] | None = None

    def read(self, now: float | None = None) -> dict[Resource, float]:
        """Percent of memory and of the folder's disk, and load per core. Blocks."""
        return {
            "memory": max((psutil.virtual_memory().percent, *self._memory_shares())),
            "load": self._load(time.monotonic() if now is None else now),
            "disk": psutil.disk_usage(str(self._folder)).percent,
        }

    def _groups(self, controller: str) -> Iterator[Path]:
        """Our cgroups and those above them, in either version, since any may hold the limit."""
        lines: list[str] = []
        with contextlib.suppress(OSError):
            lines = (self._root / "proc/self/cgroup").read_text().splitlines()
        for line in lines:
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top, ours = self._root / "sys/fs/cgroup" / controllers, Path(path.lstrip("/"))
                yield from (top / path for path in (ours, *ours.parents))

    def _memory_shares(self) -> Iterator[float]:
        """Each cgroup's memory use in percent, less cached files, which the kernel can drop."""
        versions = (
            ("memory.max", "memory.current", "inactive_file"),
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        )
        for group in self._groups("memory"):
            for limit, used, cached in versions:
                with contextlib.suppress(OSError, ValueError, ZeroDivisionError):
                    taken = _number(group / used) - _table(group / "memory.stat").get(cached, 0)
                    yield 100 * taken / _number(group / limit)

    def _load(self, now: float) -> float:
        if not (quotas := list(self._quotas())):
            # The lower of the two load averages is slow to rise, so a short build raises no alert.
            return min(os.getloadavg()[:2]) / (os.cpu_count() or 1)
        # The load average is the whole machine's, and says nothing of a container's share.
        cores, wanted = min(quotas)
        if self._last and (passed := now - self._last[0]) > 0:
            present = max(wanted - self._last[1], 0) / passed / cores
            self._demand += (present - self._demand) * (1 - math.exp(-passed / SMOOTHING))
        self._last = now, wanted
        return self._demand

    def _quotas(self) -> Iterator[tuple[float, float]]:
        """The cores that a group may use, and the seconds that it has run or been held back."""
        for group in self._groups("cpu"):
            with contextlib.suppress(OSError, ValueError, KeyError):
                quota, period = map(int, (group / "cpu.max").read_text().split())
                stat = _table(group / "cpu.stat")
                yield quota / period, (stat["usage_usec"] + stat["throttled_usec"]) / 1e6
            with contextlib.suppress(OSError, ValueError, KeyError):
                if (quota := _number(group / "cpu.cfs_quota_us")) > 0:
                    held_back = _table(group / "cpu.stat")["throttled_time"]
                    wanted = (_number(group / "cpuacct.usage") + held_back) / 1e9
                    yield quota / _number(group / "cpu.cfs_period_us"), wanted


def _number(file: Path) -> int:
    return int(file.read_text())


def _table(file: Path) -> dict[str, int]:
    return {name: int(value) for name, value in map(str.split, file.read_text().splitlines())}
