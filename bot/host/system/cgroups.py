"""Control groups of either version, with which Linux limits the memory and processes of a tree."""

import contextlib
import io
import logging
import os
import re
import secrets
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

log = logging.getLogger(__name__)

CONTROLLERS = "memory", "pids"
_INNER = "programs"


class Parent(NamedTuple):
    """A group below which we may make our own."""

    folder: Path
    version: int


class Cgroup:
    """A new group that has those of the limits, by controller, which the system offers.

    Its programs run in a group below it. One that makes namespaces of its own can mount the group
    that it is in and change that, but it can reach no group above.
    """

    def __init__(self, limits: Mapping[str, int], below: Mapping[str, Parent]) -> None:
        self._name = f"crewline-{os.getpid()}-{secrets.token_hex(4)}"
        self._limits = limits
        self._tried = {below[name].folder for name in limits.keys() & below.keys()}
        self._parents: dict[str, Parent] = {}
        for controller in limits.keys() & below.keys():
            try:
                self._limit(controller, limits[controller], below[controller])
                self._parents[controller] = below[controller]
            except OSError as error:
                log.warning("The %s controller sets no limit: %s", controller, error)

    def __contains__(self, controller: str) -> bool:
        return controller in self._parents

    @property
    def entrance(self) -> tuple[str, ...]:
        """The start of a command line that runs the rest in this group, or not at all."""
        # Linux moves one thread at once, where it takes milliseconds to move a whole process.
        doors = {
            str(folder / self._name / _INNER / ("tasks" if version == 1 else "cgroup.procs"))
            for folder, version in self._parents.values()
        }
        script = 'echo 0 > "$1" || exit; shift; ' * len(doors) + 'exec "$@"'
        return ("/bin/sh", "-c", script, "sh", *doors) if doors else ()

    def hits(self, controller: str) -> int:
        """How often a limit has killed a process, or has kept one from starting."""
        if not (parent := self._parents.get(controller)):
            return 0
        folder = f"{parent.folder}/{self._name}"
        # Version 1 counts in the program's own group. In version 2, that one has no controllers.
        counting = f"{folder}/{_INNER}" if parent.version == 1 else folder
        if controller == "pids":
            return _count(f"{counting}/pids.events", "max")
        if parent.version == 2:
            return _count(f"{counting}/memory.events", "oom")
        # This also counts the kills for which the whole machine's lack of memory is to blame.
        kills = _count(f"{counting}/memory.oom_control", "oom_kill")
        peak = kills and _count(f"{folder}/memory.max_usage_in_bytes")
        return kills if peak >= 0.9 * self._limits[controller] else 0

    def remove(self) -> None:
        for folder in self._tried:
            _remove(folder / self._name)

    def _limit(self, controller: str, value: int, parent: Parent) -> None:
        if parent.version == 2:
            (parent.folder / "cgroup.subtree_control").write_text(f"+{controller}")
        (folder := parent.folder / self._name).mkdir(exist_ok=True)
        if controller == "memory" and parent.version == 1:
            file, swap, with_swap = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", value
            (folder / "memory.use_hierarchy").write_text("1")  # Before Linux 5.11 it may be off.
        else:
            file, swap, with_swap = f"{controller}.max", f"{controller}.swap.max", 0
        (folder / file).write_text(str(value))
        if (folder / swap).exists():  # Or else it would fill the swap space before it is stopped.
            (folder / swap).write_text(str(with_swap))
        (folder / _INNER).mkdir(exist_ok=True)


@cache
def parents() -> Mapping[str, Parent]:
    """Where this process may make groups, by controller."""
    try:
        return find(Path("/proc/self/cgroup").read_text(), Path("/proc/self/mountinfo").read_text())
    except (OSError, UnicodeError):
        return {}


def find(memberships: str, mounts: str) -> dict[str, Parent]:
    """Choose each controller's parent, which in version 1 is our own group.

    In version 2, a group that has processes can have no limited groups below it. So there it is
    the group above ours, if that was delegated to us.
    """
    found: dict[str, Parent] = {}
    for names, own in _own_groups(memberships, mounts):
        if names and os.access(own, os.W_OK):
            found |= dict.fromkeys(names.split(","), Parent(own, 1))
        elif not names and _is_delegated(own.parent):
            offered = (own.parent / "cgroup.controllers").read_text().split()
            found |= dict.fromkeys(offered, Parent(own.parent, 2))
    return {name: found[name] for name in CONTROLLERS if name in found}


def remove_abandoned() -> None:
    """Remove the empty groups of hosts that have died."""
    for parent in set(parents().values()):
        for folder in parent.folder.glob("crewline-*"):
            maker = re.fullmatch(r"crewline-(\d+)-[0-9a-f]{8}", folder.name)
            if maker and not _is_running(int(maker[1])):
                _remove(folder)


def _remove(group: Path) -> None:
    """Remove a group with those below it, as far as they have no processes."""
    with contextlib.suppress(OSError, RecursionError):
        for folder, *_ in os.walk(group, topdown=False):
            Path(folder).rmdir()


def _count(file: str, name: str = "") -> int:
    """Read a counter. Each turn does, so this does without `Path` and buffers."""
    with contextlib.suppress(OSError), io.FileIO(file) as opened:
        if found := re.search(rf"^{name} ?(\d+)$", opened.read(4096).decode(), re.M):
            return int(found[1])
    return 0


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _own_groups(memberships: str, mounts: str) -> Iterator[tuple[str, Path]]:
    """The folder of each group that we are in, with its controllers if it is of version 1."""
    mounted = re.findall(r"^(?:\S+ ){3}(\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$", mounts, re.M)
    for names, path in re.findall(r"^\d+:([^:]*):(.*)$", memberships, re.M):
        for root, point, kind, options in mounted:
            fits = {*names.split(",")} <= {*options.split(",")} if names else kind == "cgroup2"
            if fits and Path(path).is_relative_to(root):
                yield names, Path(point, Path(path).relative_to(root))


def _is_delegated(folder: Path) -> bool:
    """Whether a group is ours to divide. Root may write to any, so there systemd must say so."""
    if not os.access(folder / "cgroup.procs", os.W_OK):
        return False
    return bool(os.geteuid() or {"user.delegate", "trusted.delegate"} & {*os.listxattr(folder)})
