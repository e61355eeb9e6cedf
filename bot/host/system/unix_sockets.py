"""Finds the machine's Unix sockets. Even a read-only mount would let a sandbox connect to one."""

import contextlib
import os
from pathlib import Path

from bot.host.system.symlinks import real


def bound() -> list[Path]:
    """The real paths of the sockets that programs outside any sandbox have bound. Blocks."""
    lines = Path("/proc/net/unix").read_bytes().split(b"\n")
    names = {os.fsdecode(b"/" + line.partition(b" /")[2]) for line in lines if b" /" in line}
    found = []
    for path in map(Path, names):
        with contextlib.suppress(OSError):
            found += [real(path)] if path.is_socket() else []
    return found
