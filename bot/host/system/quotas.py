"""Limits the memory and processes of a session's programs together, as far as the system lets us.

Without a control group, each sandbox has a limit of its own on processes, and none on memory. A
limit on the address space is no substitute, as Node.js reserves far more of that than it uses.
"""

import os
import platform
import re
import resource
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import psutil

from bot.host.system import cgroups
from bot.host.system.cgroups import Cgroup
from bot.link.messages import Failure, FailureKind, Limits, WorkspaceSpec

_DEFAULT_MEMORY = psutil.virtual_memory().total * 3 // 4
_KINDS: dict[str, FailureKind] = {"memory": "memory_limit", "pids": "process_limit"}
_SYMPTOMS = (
    "crash",
    "exit",
    "agent_error",
    "stalled",
    "setup",
    "no_sandbox",
    "sandbox_failed",
    "internal",
)
_CANNOT_FORK = re.compile(
    r"[Cc]annot fork|(fork|thread).{0,40}temporarily unavailable|spawn.{0,80}EAGAIN"
)


@dataclass(frozen=True, slots=True)
class Quota:
    session: str
    limits: Limits

    @classmethod
    def of(cls, session: str, workspace: WorkspaceSpec) -> Self | None:
        """A session's quota, if it is confined."""
        return cls(session, workspace.sandbox.limits) if workspace.sandbox else None

    @property
    def values(self) -> dict[str, int]:
        """The limits that are not lifted, by controller."""
        memory = _DEFAULT_MEMORY if self.limits.memory is None else self.limits.memory
        wanted = {"memory": memory, "pids": self.limits.processes}
        return {controller: value for controller, value in wanted.items() if value}


class Meter:
    """Puts programs under a quota, and tells which limits they have hit since it was made."""

    def __init__(self, values: dict[str, int], group: Cgroup) -> None:
        self._values = values
        self._group = group
        self._before = {controller: group.hits(controller) for controller in values}

    @property
    def outside(self) -> tuple[str, ...]:
        """What comes before bubblewrap on the command line."""
        return self._group.entrance

    @property
    def inside(self) -> tuple[str, ...]:
        """What comes before the program. Set there, the limit counts only that sandbox."""
        if "pids" in self._group or "pids" not in self._values or not (prlimit := _prlimit()):
            return ()
        most, wanted = resource.getrlimit(resource.RLIMIT_NPROC)[1], self._values["pids"]
        return prlimit, f"--nproc={min(most, wanted) if most > 0 else wanted}", "--"

    def holds(self, controller: str) -> bool:
        return controller in self._group or (controller == "pids" and bool(self.inside))

    def hits(self, output: str = "") -> tuple[Failure, ...]:
        """Without a control group nothing counts them, so only a failure's output can tell."""
        names = [name for name, before in self._before.items() if self._group.hits(name) > before]
        names += ["pids"] if _CANNOT_FORK.search(output) and self.inside else []
        return tuple(Failure(_KINDS[name], shown(name, self._values[name])) for name in names)

    def explain(self, failure: Failure) -> Failure:
        """Name a limit as the cause of a failure, if one was hit that could have that effect."""
        if failure.kind in _SYMPTOMS and (hits := self.hits(failure.output)):
            return Failure(hits[0].kind, hits[0].subject, failure.output)
        return failure


_groups: dict[Quota, Cgroup] = {}
_users = Counter[Quota]()


@contextmanager
def metered(quota: Quota | None) -> Iterator[Meter]:
    """Keep a quota's control group, which is removed when nobody does any more."""
    if not quota:
        yield Meter({}, Cgroup({}, {}))
        return
    if quota not in _groups:
        _groups[quota] = Cgroup(quota.values, cgroups.parents())
    _users[quota] += 1
    try:
        yield Meter(quota.values, _groups[quota])
    finally:
        _users[quota] -= 1
        if not _users[quota]:
            del _users[quota]
            _groups.pop(quota).remove()


def shown(controller: str, value: int) -> str:
    """A limit as it is written in bot.yaml."""
    if controller == "pids":
        return str(value)
    return f"{value / 2**30:.4g}GB" if value >= 2**30 else f"{value / 2**20:.4g}MB"


def _prlimit() -> str | None:
    """The program that sets the limit. That binds no root, and before Linux 5.14 no one sandbox."""
    kernel = [int(number) for number in re.findall(r"\d+", platform.release())[:2]]
    return shutil.which("prlimit", path=os.defpath) if os.getuid() and kernel >= [5, 14] else None
