"""Whether this machine can make a sandbox, and if not, the cause and its remedy."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from bot.host.system.process_reaper import BUBBLEWRAP
from bot.link.messages import Failed

TRIAL_DEADLINE = 30.0

_KERNEL = Path("/proc/sys")
_TRIAL = (
    *("--unshare-all", "--unshare-user", "--die-with-parent"),
    *("--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"),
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
        trial = subprocess.run(
            (program, *_TRIAL), input=b"", capture_output=True, env={}, timeout=TRIAL_DEADLINE
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return explain(str(error))
    return explain(trial.stderr.decode(errors="replace")) if trial.returncode else None


def explain(error: str, kernel: Path = _KERNEL) -> str:
    """Add the likely cause and its remedy to what bubblewrap said. Blocks."""
    causes = (
        cause
        for name, value, cause in _CAUSES
        if (kernel / name).exists() and (kernel / name).read_text().strip() == value
    )
    return f"{next(causes, _OTHER)}\n{error}".strip()
