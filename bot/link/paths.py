"""Where the local host keeps its things."""

import hashlib
import os
import stat
from dataclasses import dataclass
from pathlib import Path

MAX_SOCKET_PATH = 100


@dataclass(frozen=True, slots=True)
class HostPaths:
    state_dir: Path

    @property
    def root(self) -> Path:
        return self.state_dir / "host"

    @property
    def lock(self) -> Path:
        """The file that the running host locks, which holds its process id."""
        return self.root / "lock"

    @property
    def boot(self) -> Path:
        """What a host that exited while idle left for the next."""
        return self.root / "boot"

    @property
    def log(self) -> Path:
        return self.root / "log"

    @property
    def events(self) -> Path:
        return self.root / "events"

    @property
    def processes(self) -> Path:
        return self.root / "processes"

    @property
    def incoming(self) -> Path:
        return self.root / "incoming"

    @property
    def delivered(self) -> Path:
        """For each turn whose files were put in a checkout, a file that names the checkout."""
        return self.root / "delivered"

    @property
    def fingerprints(self) -> Path:
        """For each workspace's folder, a file by which it is known again after it has moved."""
        return self.root / "fingerprints"

    @property
    def remotes(self) -> Path:
        """For each sandboxed session, a folder that points its git and its `gh` at the host."""
        return self.root / "remotes"

    @property
    def overlays(self) -> Path:
        """For each session, a folder that has its agent's git name the turn in each commit."""
        return self.root / "overlays"

    @property
    def logins(self) -> Path:
        """For each sandboxed process that holds a copy of a login, a folder that records it."""
        return self.root / "logins"

    @property
    def runs(self) -> Path:
        """For each session, a file that records the latest command of a workflow's."""
        return self.root / "runs"

    @property
    def skills(self) -> Path:
        """The skills that the gateway has sent."""
        return self.root / "skills"

    @property
    def homes(self) -> Path:
        return self.state_dir / "homes"

    @property
    def worktrees(self) -> Path:
        return self.state_dir / "worktrees"

    @property
    def checkpoints(self) -> Path:
        """For each folder that turns have changed, a git object store with their checkpoints."""
        return self.state_dir / "checkpoints"

    @property
    def kept(self) -> Path:
        """For each removed checkout that held untracked files, a folder with those."""
        return self.state_dir / "kept"

    @property
    def socket(self) -> Path:
        return socket_at(self.root / "socket")

    def has_leftovers(self) -> bool:
        """Whether a host left results to deliver, processes to end or logins to bring out."""
        return any(any(folder.glob("*")) for folder in (self.events, self.processes, self.logins))


def socket_at(path: Path) -> Path:
    """The path itself, or a short and private stand-in if it is too long for a socket."""
    if len(os.fsencode(path)) <= MAX_SOCKET_PATH:
        return path
    return _private_folder() / hashlib.sha256(os.fsencode(path)).hexdigest()[:24]


def _private_folder() -> Path:
    folder = Path(f"/tmp/crewline-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o77 or not stat.S_ISDIR(found.st_mode):
        raise PermissionError(f"{folder} is not private; remove it, or use a shorter state_dir")
    return folder
