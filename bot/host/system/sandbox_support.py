"""Whether this machine can make a sandbox, and if not, the cause and its remedy."""

import asyncio
import selectors
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from bot.host.system import socket_maker
from bot.link.messages import Failed

BUBBLEWRAP = "bwrap"
ISOLATION = "--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"
TRIAL_DEADLINE = 30.0

_KERNEL = Path("/proc/sys")
_TRIAL = (
    *("--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"),
    *("/bin/sh", "-c", "echo; read -r _"),
)
_NOT_LINUX = "The sandbox needs Linux. Run Crewline, or a host that joins it, on a Linux machine."
_NO_BUBBLEWRAP = (
    "The sandbox needs bubblewrap, and bwrap is not on PATH. "
    "Install it, for example with: sudo apt-get install bubblewrap"
)
_APPARMOR = (
    "AppArmor restricts user namespaces here, as it does by default on Ubuntu. To allow them for "
    "bubblewrap alone, put this line into /etc/apparmor.d/bwrap:\n"
    "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }\n"
    "Then run: sudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
_TURNED_OFF = "User namespaces are turned off. To turn them on, run: sudo sysctl -w {}"
_OTHER = (
    "Bubblewrap could not make a sandbox. It needs permission to create user namespaces, "
    "which a container often lacks."
)
_NO_NETWORK = (
    "Bubblewrap made a sandbox, but Crewline could not enter its network to open the proxy there. "
    "It needs Python's ctypes module and the system call setns, which a container's seccomp "
    "profile or a service's SystemCallFilter may forbid."
)
_CAUSES = (
    ("user/max_user_namespaces", "0", _TURNED_OFF.format("user.max_user_namespaces=15000")),
    (
        "kernel/unprivileged_userns_clone",
        "0",
        _TURNED_OFF.format("kernel.unprivileged_userns_clone=1"),
    ),
    ("kernel/apparmor_restrict_unprivileged_userns", "1", _APPARMOR),
)
"""A setting of the kernel, the value with which it prevents a sandbox, and what to say then."""


class Support:
    """Remembers only that the sandbox works, so that a remedy takes effect without a restart."""

    def __init__(self) -> None:
        self._works = False

    async def require(self) -> None:
        """Raise `Failed` unless a sandbox can be made."""
        if not self._works and (cause := await asyncio.to_thread(problem)):
            raise Failed("no_sandbox", output=cause)
        self._works = True


def problem() -> str | None:
    """Try to make a sandbox. Returns the cause and the remedy if that fails. Blocks."""
    if not sys.platform.startswith("linux"):
        return _NOT_LINUX
    if not (program := shutil.which(BUBBLEWRAP)):
        return _NO_BUBBLEWRAP
    try:
        return _run_trial(program) and _run_trial(program)  # The first may have been killed.
    except (OSError, subprocess.TimeoutExpired) as error:
        return explain(str(error))


def _run_trial(program: str) -> str | None:
    """Take both steps of a real start: build a sandbox, and make a socket in its network."""
    channel, makers_end = socket.socketpair()
    command = program, *ISOLATION, "--info-fd", str(channel.fileno()), *_TRIAL
    pipe, fds = subprocess.PIPE, [channel.fileno()]
    with (
        channel,
        makers_end,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env={}, pass_fds=fds
        ) as sandbox,
    ):
        assert sandbox.stdout
        try:
            (output := selectors.PollSelector()).register(sandbox.stdout, selectors.EVENT_READ)
            if not output.select(TRIAL_DEADLINE):
                raise TimeoutError(f"{BUBBLEWRAP} did not start in time")
            if not sandbox.stdout.readline():
                _, errors = sandbox.communicate(timeout=TRIAL_DEADLINE)
                return explain(errors.decode(errors="replace"))
            maker = subprocess.run(
                (*socket_maker.COMMAND, str(socket.AF_INET.value)),
                stdin=makers_end.fileno(),
                capture_output=True,
                timeout=TRIAL_DEADLINE,
            )
        finally:
            sandbox.kill()
    said = maker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return f"{_NO_NETWORK}\n{said}" if maker.returncode else None


def explain(error: str, kernel: Path = _KERNEL) -> str:
    """Add the likely cause and its remedy to what bubblewrap said. Blocks."""
    causes = (
        cause
        for name, value, cause in _CAUSES
        if (kernel / name).exists() and (kernel / name).read_text().strip() == value
    )
    return f"{next(causes, _OTHER)}\n{error}".strip()
