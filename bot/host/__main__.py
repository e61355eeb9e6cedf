"""`python -m bot.host STATE_DIR` detaches a host, and exits as soon as one is listening."""

import contextlib
import fcntl
import gc
import os
import resource
import socket
import sys
from pathlib import Path

from bot.link.paths import HostPaths

MAX_OPEN_FILES = 2**16
"""The host holds both ends of each connection that a sandbox makes, and 1,024 is a usual limit."""


def main() -> None:
    paths = HostPaths(Path(sys.argv[1]))
    lock = os.open(paths.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    listener = socket.socket(socket.AF_UNIX)
    paths.socket.unlink(missing_ok=True)
    listener.bind(str(paths.socket))
    paths.socket.chmod(0o600)
    listener.listen()
    if os.fork():
        os._exit(0)
    os.ftruncate(lock, 0)
    os.write(lock, str(os.getpid()).encode())

    _allow_more_files()
    gc.set_threshold(10_000)  # The default collects 80 times during the imports, and finds little.
    # Imported only now: some libraries are not safe to fork on macOS.
    import asyncio

    from bot.host.server import serve

    asyncio.run(serve(paths, listener))


def _allow_more_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MAX_OPEN_FILES)), hard))


if __name__ == "__main__":
    main()
