"""Runs the host's programs at a low priority, so that busy agents do not slow the chats.

A nice value is inherited, and on macOS or in a cgroup that is enough. Elsewhere Linux gives each
process session an equal share of the CPU, its autogroup, and a nice value counts only within that.
Each new session starts with a full share, and agents start one for every command.
"""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

import psutil

from bot.host.system.process_reaper import MARK

NICENESS = 10
AUTOGROUP_PAUSE = 0.11
"""Linux lets users other than root change one autogroup in a tenth of a second."""
LOOK_EVERY, LOOK_EVERY_IF_IDLE = 0.2, 1.0


def lower(pid: int) -> bool:
    """Lower a process's group and its session. Returns False if that must be tried again."""
    with contextlib.suppress(OSError):
        if os.getpriority(os.PRIO_PROCESS, pid) < NICENESS:
            os.setpriority(os.PRIO_PGRP, os.getpgid(pid), NICENESS)
    with contextlib.suppress(OSError), Path(f"/proc/{pid}/autogroup").open("r+b", 0) as autogroup:
        if not autogroup.read().endswith(b" %d\n" % NICENESS):
            return autogroup.write(b"%d" % NICENESS) is not None  # None stands for EAGAIN.
    return True


class Autogroups:
    """Lowers the process sessions that the programs on record start."""

    def __init__(self, records: Path) -> None:
        self._records = records
        self._settled: set[int] = set()
        """The sessions that are lowered, or are not ours."""

    async def keep_lowering(self, is_busy: Callable[[], bool]) -> None:
        """Look often while turns run, and seldom for what their commands may start afterwards."""
        looked_at = 0.0
        while psutil.LINUX:
            await asyncio.sleep(LOOK_EVERY)
            if is_busy() or time.monotonic() - looked_at >= LOOK_EVERY_IF_IDLE:
                while not await asyncio.to_thread(self._lower_new):  # noqa: ASYNC110
                    await asyncio.sleep(AUTOGROUP_PAUSE)
                looked_at = time.monotonic()

    def _lower_new(self) -> bool:
        """Returns False if Linux has put off some of them."""
        if not any(self._records.glob("*")):
            return True  # Looking at every process is most of what an idle host would do.
        members: dict[int, int] = {}
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                members.setdefault(os.getsid(pid), pid)
        self._settled &= members.keys()
        for session in members.keys() - self._settled - {0, os.getsid(0)}:
            with contextlib.suppress(psutil.Error, OSError):
                if not (environ := psutil.Process(members[session]).environ()):
                    continue  # It may be in the middle of an exec.
                is_ours = MARK in environ and (self._records / environ[MARK]).is_file()
                if is_ours and not lower(members[session]):
                    return False
            self._settled.add(session)
        return True
