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

import pytest

from tests.harness import fork_server

LANG = "C.UTF-8"
READ_AT_IMPORT = "PYTHON", "LC_", "TZ", "SSL_", "TERM", "COLUMNS", "NO_COLOR"
"""A process that is given one of these variables starts cold, since a fork would miss it."""
PR_SET_CHILD_SUBREAPER = 36


class ForkServer:
    def __init__(self, flags, program):
        self._line, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            argv = sys.executable, "-P", *flags, fork_server.__file__, program
            self._process = subprocess.Popen(argv, stdin=theirs, env={"LANG": LANG}, cwd="/")
        assert self._line.recv(32), f"{program} cannot be imported"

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

    def __init__(self):
        self._fork_exec = subprocess._fork_exec
        self._servers = {}
        self._lock = threading.Lock()

    def fork_exec(self, *arguments):
        argv, _, _, kept, cwd, variables, stdin, _, _, stdout, _, stderr = arguments[:12]
        error_pipe, _, new_session = arguments[13:16]
        argv = [os.fsdecode(word) for word in argv]
        env = dict(os.fsdecode(variable).split("=", 1) for variable in variables or ())
        files = {n: n if file == -1 else file for n, file in enumerate((stdin, stdout, stderr))}
        files |= {file: file for file in kept if file != error_pipe}
        if not (key := _server_for(argv)) or not _is_plain(env, files):
            return self._fork_exec(*arguments)
        cwd = str(Path(cwd or ".").resolve())
        with self._lock:
            if key not in self._servers:
                self._servers[key] = ForkServer(*key)
            request = {"argv": argv, "env": env, "cwd": cwd, "new_session": new_session}
            return self._servers[key].fork(request, files)

    def close(self):
        for server in self._servers.values():
            server.close()


def _server_for(argv):
    match argv:
        case [sys.executable, "-m", program, *_] | [sys.executable, "-P", "-m", program, *_]:
            flags = ()
        case [sys.executable, "-Pu", "-m", program, *_]:
            flags = ("-u",)
        case _:
            return None
    return (flags, program) if program in fork_server.PROGRAMS else None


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


def pytest_addoption(parser):
    parser.addoption("--cold", action="store_true", help="treat every test as so marked")


def pytest_configure(config):
    text = "cold: start its processes from nothing, and migrate its database, as a user's are"
    config.addinivalue_line("markers", text)


@pytest.fixture
def starts_cold(request):
    return bool(request.config.getoption("cold") or request.node.get_closest_marker("cold"))


@pytest.fixture(scope="session")
def forks():
    with contextlib.closing(Forks()) as forks:
        yield forks


@pytest.fixture(autouse=True)
def forked_processes(forks, starts_cold):
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "linux" and not starts_cold:
            patch.setattr(subprocess, "_fork_exec", forks.fork_exec)
        yield
