"""What each session's processes take of the machine."""

import contextlib
import time
from collections import defaultdict
from pathlib import Path

import psutil

from bot.host.system.process_reaper import MARK
from bot.link.messages import Weight

SAMPLE = 0.25
"""Seconds for which the use of the CPU is watched."""


def measure(records: Path) -> list[Weight]:
    """Measure the memory and the CPU of each session that has a process. Blocks."""
    ours = {record.name: record.stem for record in records.iterdir()}
    by_session: dict[str, list[psutil.Process]] = defaultdict(list)
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if session := ours.get(process.environ().get(MARK, "")):
                process.cpu_percent()
                by_session[session].append(process)
    time.sleep(SAMPLE)
    return [_total(session, processes) for session, processes in by_session.items()]


def _total(session: str, processes: list[psutil.Process]) -> Weight:
    rss, cpu = 0, 0.0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            rss, cpu = rss + process.memory_info().rss, cpu + process.cpu_percent() / 100
    return Weight(session, rss, cpu)
