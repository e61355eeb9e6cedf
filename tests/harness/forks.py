"""Starts `python -m bot` and our other programs as forks of a process that has imported them.

A fork is a real child of whoever asked for it, with its own id, signals, files and exit status.
Only /proc still shows the server's command line and environment. Adopting a process needs Linux.
"""

import contextlib
import ctypes
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

PROGRAMS = "bot", "bot.host", "bot.features.plugins.worker"
LANG = "C.UTF-8"
READ_AT_IMPORT = "PYTHON", "LC_", "TZ", "SSL_", "TERM", "COLUMNS", "NO_COLOR"
"""A process that is given one of these variables starts cold, since a fork would miss it."""
PR_SET_CHILD_SUBREAPER = 36


class ForkServer:
    def __init__(self, line, process=None):
        self._line, self._process = line, process
        assert line.recv(32), "the fork server cannot import its program"

    @classmethod
    def start(cls, flags, program):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        argv = sys.executable, "-P", *flags, Path(__file__).with_name("fork_server.py"), program
        with theirs:
            process = subprocess.Popen(argv, stdin=theirs, env={"LANG": LANG}, cwd="/")
        return cls(ours, process)

    def fork(self, request, files):
        message = json.dumps({**request, "files": list(files)}).encode()
        # The fork waits until `hold` is closed, or we would also adopt a host that detaches itself.
        hold, held = socket.socketpair()
        with hold, held, _adopting():
            socket.send_fds(self._line, [message], [held.fileno(), *files.values()])
            return int(self._line.recv(32))

    def close(self):
        self._line.close()
        self._process.wait()


class Forks:
    """Stands in for the one function through which `subprocess` and asyncio start a process."""

    def __init__(self, servers=None):
        """Given `servers`, it starts no others, and every other program starts cold."""
        self._fork_exec = subprocess._fork_exec
        self._servers = servers or {}
        self._programs = [program for _, program in servers] if servers else PROGRAMS
        self._lock = threading.Lock()

    def fork_exec(self, *arguments):
        argv, _, _, kept, cwd, variables, stdin, _, _, stdout, _, stderr = arguments[:12]
        error_pipe, _, new_session = arguments[13:16]
        argv = [os.fsdecode(word) for word in argv]
        env = dict(os.fsdecode(variable).split("=", 1) for variable in variables or ())
        files = {n: n if file == -1 else file for n, file in enumerate((stdin, stdout, stderr))}
        files |= {file: file for file in kept if file != error_pipe}
        if not (key := _server_for(argv, self._programs)) or not _is_plain(env, files):
            return self._fork_exec(*arguments)
        cwd = str(Path(cwd or ".").resolve())
        with self._lock:
            if key not in self._servers:
                self._servers[key] = ForkServer.start(*key)
            request = {"argv": argv, "env": env, "cwd": cwd, "new_session": new_session}
            return self._servers[key].fork(request, files)

    def close(self):
        for server in self._servers.values():
            server.close()


def _server_for(argv, programs):
    match argv:
        case [sys.executable, "-m", program, *_] | [sys.executable, "-P", "-m", program, *_]:
            flags = ()
        case [sys.executable, "-Pu", "-m", program, *_]:
            flags = ("-u",)
        case _:
            return None
    return (flags, program) if program in programs else None


def _is_plain(env, files):
    is_special = any(name.startswith(READ_AT_IMPORT) for name in env)
    return env.get("LANG") == LANG and not is_special and not any(map(os.isatty, files.values()))


@contextlib.contextmanager
def _adopting():
    """Meanwhile, a descendant whose parent ends becomes a child of this process."""
    prctl = ctypes.CDLL(None).prctl
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        yield
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)
