"""Whether this machine can make a sandbox, and if not, the cause and its remedy."""

import asyncio
import os
import selectors
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from bot.host.system import socket_maker
from bot.link.messages import Failed, Failure

BUBBLEWRAP = "bwrap"
ISOLATION = "--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL"
TRIAL_DEADLINE = 30.0

_KERNEL = Path("/proc/sys")
_TRIAL = (
    *("--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"),
    *("/bin/sh", "-c", "echo; read -r _"),
)
_SYSCTL = "sudo sysctl -w "
_APPARMOR = (
    "echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}'"
    " | sudo tee /etc/apparmor.d/bwrap\nsudo apparmor_parser -r /etc/apparmor.d/bwrap"
)
_CAUSES = {
    ("user/max_user_namespaces", "0"): ("turned_off", f"{_SYSCTL}user.max_user_namespaces=15000"),
    ("kernel/unprivileged_userns_clone", "0"): (
        "turned_off",
        f"{_SYSCTL}kernel.unprivileged_userns_clone=1",
    ),
    ("kernel/apparmor_restrict_unprivileged_userns", "1"): ("apparmor", _APPARMOR),
}
"""For a value of a kernel's setting that prevents a sandbox, the cause and the remedy."""


class Support:
    """Remembers only that the sandbox works, so that a remedy takes effect without a restart."""

    def __init__(self) -> None:
        self._works = False

    async def require(self) -> None:
        """Raise `Failed` unless a sandbox can be made."""
        if not self._works:
            await require()
        self._works = True


async def require() -> None:
    """Try anew, and raise `Failed` unless a sandbox can be made."""
    if failure := await asyncio.to_thread(problem):
        raise Failed(failure.kind, failure.subject, failure.output)


def problem() -> Failure | None:
    """Try to make a sandbox. A failure's subject is a `sandbox_cause` of the catalogues. Blocks."""
    if not sys.platform.startswith("linux"):
        return Failure("no_sandbox", "not_linux")
    if not (program := shutil.which(BUBBLEWRAP)):
        return Failure("no_sandbox", "no_bubblewrap", "sudo apt-get install bubblewrap")
    try:
        return _run_trial(program) and _run_trial(program)  # The first may have been killed.
    except (TimeoutError, subprocess.TimeoutExpired):
        return Failure("no_sandbox", "too_slow")
    except OSError as error:
        return explain(str(error), program)


def _run_trial(program: str) -> Failure | None:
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
                raise TimeoutError
            if not sandbox.stdout.readline():
                _, errors = sandbox.communicate(timeout=TRIAL_DEADLINE)
                return explain(errors.decode(errors="replace"), program)
            maker = subprocess.run(
                (*socket_maker.COMMAND, str(socket.AF_INET.value)),
                stdin=makers_end.fileno(),
                capture_output=True,
                timeout=TRIAL_DEADLINE,
            )
        finally:
            sandbox.kill()
    said = maker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    return Failure("no_sandbox", "no_network", said) if maker.returncode else None


def explain(error: str, program: str, kernel: Path = _KERNEL) -> Failure:
    """Add the likely cause and its remedy to what bubblewrap said. Blocks."""
    for (name, value), (cause, remedy) in _CAUSES.items():
        if (kernel / name).exists() and (kernel / name).read_text().strip() == value:
            commands = remedy.format(program=os.path.realpath(program))
            return Failure("no_sandbox", cause, f"{commands}\n\n{error}".strip())
    return Failure("no_sandbox", "no_namespaces", error.strip())
