"""Starts a program under bubblewrap, or not at all."""

import asyncio
import contextlib
import os
import shutil
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.base.deadlines import within
from bot.host.system import programs, unix_sockets
from bot.host.system.git_overlay import GitOverlay
from bot.host.system.loopback import HOSTS, Listeners, Network
from bot.host.system.mounts import Furniture, Mounts
from bot.host.system.processes import Process
from bot.host.system.quotas import Meter, Quota, metered
from bot.host.system.sandbox_support import BUBBLEWRAP, ISOLATION, require
from bot.host.system.symlinks import is_within, real
from bot.link.environment import CERTIFICATES, PROXIES, pick
from bot.link.messages import Failed

START_DEADLINE = 30.0
PYTHON = os.path.realpath(sys.executable)
PATH_COPY = "CREWLINE_PATH"
"""Some agents run commands in a login shell, in which /etc/profile sets the PATH anew."""

_ANNOUNCE = "/bin/sh", "-c", 'echo; exec "$@"', "sh"
"""The empty line tells bubblewrap's own failure from the program's."""
_ANNOUNCE_AND_WAIT = "/bin/sh", "-c", 'echo; read -r _ && exec "$@"', "sh"
_KILLED = -signal.SIGKILL, 128 + signal.SIGKILL
"""Bubblewrap's status if it was killed itself, and if the first process inside was."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Bubblewrap:
    mounts: tuple[str, ...]
    hidden: tuple[Path, ...]
    ours: tuple[Path, ...]
    """The bot's own paths, which are hidden too, and which no mount reaches into."""
    checkout: Path | None = None
    """What a program can write, if that is more than the folder that it starts in."""
    identities: tuple[str, ...] = ()
    """Those of the mounts that guard something. If one changes, a running sandbox has lost it."""
    home: Path | None = None
    """The folder shown as the home, to one program at a time. Without it, that is empty."""
    provided: tuple[Path, ...] = ()
    """Files of this host's that a driver needs the program to read, wherever they lie."""
    furniture: Furniture = field(default_factory=Furniture)
    equip: Callable[["Bubblewrap", Mapping[str, str]], Furniture] | None = None
    """Adds the user's tools to the furniture, each time a program starts. It may block."""
    wrapper: tuple[str, ...] = ()
    """A command that is given the program and its arguments, and runs them."""
    remote: Path | None = None
    """A folder with git's system-wide settings, and in `bin` a `gh` that runs with `PYTHON`."""
    git_template: Path | None = None
    """What git copies into each new repository."""
    git_overlay: GitOverlay | None = None
    network: Network | None = None
    """What its programs can connect to. Without it, they reach nothing outside."""
    quota: Quota | None = None

    def hides(self, path: Path, *, inside: Path) -> bool:
        """Whether a real path is kept from a program that works in the folder `inside`."""
        top = real(inside)
        covers = map(real, (*self.hidden, *self.ours, Path.home()))
        return is_within(path, (cover for cover in covers if not top.is_relative_to(cover)))

    async def start(
        self, argv: Sequence[str], *, cwd: Path, env: Mapping[str, str], records: Path
    ) -> Process:
        with contextlib.ExitStack() as until_ended:
            meter = until_ended.enter_context(metered(self.quota))
            try:
                process = await self._launch(argv, cwd, env, records, meter)
            except OSError as error:
                # A trial tells a fault of the machine's, which has a remedy, from this sandbox's.
                await require()
                cause = "too_old" if "Unknown option" in str(error) else ""
                raise Failed("sandbox_failed", cause, str(error)) from error
            process.when_ended(until_ended.pop_all().close)
            return process

    async def _launch(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], records: Path, meter: Meter
    ) -> Process:
        if self.equip:
            furniture = await asyncio.to_thread(self.equip, self, env)
            equipped = replace(self, furniture=furniture, equip=None)
            # Its list of authorities already has those that `env` names.
            env = {**furniture.variables, **env, **pick(furniture.variables, CERTIFICATES)}
            return await equipped._launch(argv, cwd, env, records, meter)
        with self.furniture.opened() as files, contextlib.ExitStack() as opened:
            planned = await asyncio.to_thread(self._wrapper, argv, cwd, env, files)
            bubblewrap, program = (*meter.outside, *planned), (*meter.inside, *self.wrapper, *argv)
            fds = [*files.values()]
            if not self.network:
                env = {**env, **dict.fromkeys(PROXIES, "")}  # They may hold a login.
                return await _start((*bubblewrap, *_ANNOUNCE, *program), cwd, env, records, fds)
            ports = await self.network.ports(env, self.furniture.mirrors)
            if ports.hosts:
                fds.append(hosts := opened.enter_context(ports.hosts_file()))
                bubblewrap += "--ro-bind-data", str(hosts), str(real(HOSTS))
            async with Listeners(ports.handlers) as listeners:
                info = "--info-fd", str(listeners.descriptor)
                command = *bubblewrap, *info, *_ANNOUNCE_AND_WAIT, *program
                fds.append(listeners.descriptor)
                return await _start(command, cwd, {**env, **ports.env}, records, fds, listeners)

    def _wrapper(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], files: Mapping[Path, int]
    ) -> list[str]:
        if not (bubblewrap := sys.platform.startswith("linux") and shutil.which(BUBBLEWRAP)):
            raise FileNotFoundError(BUBBLEWRAP)
        if real(cwd) == real(Path.home()):
            raise Failed("sandbox_failed", "is_home")
        environ = {**os.environ, **env}
        hidden, ours = [*map(real, self.hidden)], [*map(real, self.ours)]
        mounts = Mounts(self.checkout or cwd, self.mounts, hidden=hidden, ours=ours)
        search = environ.get("PATH", os.defpath)
        mounts.need(programs.needs(argv, cwd=cwd, search=search, writable=mounts.writable))
        if self.wrapper:
            mounts.need(programs.needs(self.wrapper, cwd=cwd, search=search, writable=()))
        mounts.need((*self.provided, HOSTS))
        mounts.furnish(self.furniture)
        mounts.need(Path(it) for it in pick(environ, CERTIFICATES).values() if it[:1] == "/")
        mounts.cover(unix_sockets.bound())
        if self.home:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # These name folders of the host's that are not there.
        stale = [n for n in os.environ if n.startswith(("XDG_", "TMPDIR")) and n not in env]
        unset = [word for name in stale for word in ("--unsetenv", name)]
        place = ["--chdir", str(real(cwd))]
        if lfs := shutil.which("git-lfs", path=search):
            mounts.need([Path(lfs)])
        if not self.network:  # A checkout would fail at the first file that is kept in Git LFS.
            place += "--setenv", "GIT_LFS_SKIP_SMUDGE", "1"
        if self.git_template:
            mounts.need([self.git_template])
            place += "--setenv", "GIT_TEMPLATE_DIR", str(self.git_template)
        if self.remote:
            python = programs.needs([PYTHON], cwd=cwd, search=search, writable=mounts.writable)
            mounts.need((self.remote, *python))
            search = f"{self.remote}/bin:{search}"
            place += "--setenv", "GIT_CONFIG_SYSTEM", f"{self.remote}/gitconfig"
        if self.git_overlay:
            mounts.need([self.git_overlay.folder])
            search = f"{self.git_overlay.programs}:{search}"
        place += "--setenv", "PATH", search, "--setenv", PATH_COPY, search
        return [bubblewrap, *ISOLATION, *mounts.options(self.home, files), *unset, *place]


async def _start(
    command: Sequence[str],
    cwd: Path,
    env: Mapping[str, str],
    records: Path,
    fds: Sequence[int],
    listeners: Listeners | None = None,
) -> Process:
    """Start bubblewrap, and return once the sandbox is built and its ports answer.

    Raises `OSError` if it cannot be built.
    """
    try:
        process = await Process.start(command, cwd=cwd, env=env, records=records, pass_fds=fds)
    except Failed as error:
        raise OSError(str(error.__cause__)) from error
    is_ready, trouble = False, ""
    try:
        if await within(START_DEADLINE, process.stdout.readline()) == b"\n":
            if listeners:
                await within(START_DEADLINE, listeners.listen())
                process.when_ended(listeners.close)
                process.stdin.write(b"\n")
            is_ready = True
    except TimeoutError:
        raise Failed("sandbox_failed", "too_slow") from None
    except OSError as error:
        trouble = str(error)
    finally:
        if not is_ready:
            await process.end()
    if is_ready:
        return process
    # Bubblewrap says why it fails, so one that ended in silence was killed.
    if (status := await process.wait()) in _KILLED or not (trouble or process.errors):
        raise Failed("crash", str(status))
    raise OSError(trouble or process.errors)
