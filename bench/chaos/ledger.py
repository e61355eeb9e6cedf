"""The campaign's side of the scripted agent: its section of bot.yaml, and what it has written."""

import fcntl
import os
import shutil
import sys
from pathlib import Path
from typing import Any

import msgspec

from bench.chaos.history import Deed

SCRIPT = Path(__file__).with_name("agent.py")


class Ledger:
    def __init__(self, folder: Path, *, is_confined: bool = False) -> None:
        folder.mkdir()
        self._is_confined = is_confined
        self.folder = folder
        self._file = folder / "ledger"
        self._file.touch()
        self._read = 0
        self._deeds: list[Deed] = []

    def agent(
        self, *arguments: str, script: Path = SCRIPT, driver: str = "claude"
    ) -> dict[str, Any]:
        return {
            "driver": driver,
            "command": [sys.executable, "-IS", script, self.folder, *arguments],
            "retry_after": 0.2,
            "sandbox": self._is_confined,
            "mounts": [script, f"{self.folder}:rw"],
        }

    def equip(self, environ: dict[str, str]) -> None:
        """Have a confined agent told of the process ids that it and its host have outside."""
        if self._is_confined:
            (wrapper := self.folder.with_name("bin") / "bwrap").parent.mkdir(exist_ok=True)
            real = shutil.which("bwrap", path=os.defpath)
            wrapper.write_text(f'#!/bin/sh\nCHAOS_PIDS="$$ $PPID" exec {real} "$@"\n')
            wrapper.chmod(0o755)
            environ["PATH"] = f"{wrapper.parent}:{environ['PATH']}"

    def deeds(self) -> list[Deed]:
        with self._file.open("rb") as file:
            file.seek(self._read)
            for line in file:
                if line.endswith(b"\n"):
                    self._read += len(line)
                    self._deeds.append(msgspec.json.decode(line, type=Deed))
        return self._deeds

    def busy(self) -> set[int]:
        """The processes that were last heard of in the middle of a job. Some may have ended."""
        latest = {deed.pid: deed.what for deed in self.deeds()}
        return {pid for pid, what in latest.items() if what in ("begin", "resume", "act")}

    def has_heard_of(self, pid: int) -> bool:
        """Whether this agent, or an agent of this host, has begun anything."""
        return any(pid in (deed.pid, deed.host) for deed in self.deeds())

    def survivors(self) -> list[str]:
        """The conversations of which a process is still running."""
        return [lock.stem for lock in self.folder.glob("*.lock") if _is_held(lock)]


def _is_held(lock: Path) -> bool:
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
