"""Makes writes durable, so that a power cut cannot undo them."""

import contextlib
import fcntl
import os
from pathlib import Path


def sync(path: Path) -> None:
    """Flush a file or a folder to the disk. On macOS, `fsync` stops at the drive's cache."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
        if command := getattr(fcntl, "F_FULLFSYNC", None):
            with contextlib.suppress(OSError):  # A network drive may not have it.
                fcntl.fcntl(descriptor, command)
    finally:
        os.close(descriptor)
