"""The state directory: private to its user, and held by one gateway at a time."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.base import retries


class StateError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class BrokerPaths:
    state_dir: Path

    @property
    def root(self) -> Path:
        return self.state_dir / "nats"

    @property
    def accounts(self) -> Path:
        return self.root / "accounts.conf"

    @property
    def settings(self) -> Path:
        return self.root / "server.conf"

    @property
    def lock(self) -> Path:
        """The file that our NATS server locks, and which holds its process id."""
        return self.root / "lock"

    @property
    def log(self) -> Path:
        return self.root / "log"


def gateway_lock(state_dir: Path) -> Path:
    return state_dir / "gateway.lock"


def prepare(state_dir: Path) -> None:
    try:
        state_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        state_dir.chmod(0o700)
        gateway_lock(state_dir).touch()
    except OSError as error:
        raise StateError(f"cannot use {state_dir} as state_dir: {error.strerror}") from None


@contextmanager
def hold(state_dir: Path) -> Iterator[None]:
    prepare(state_dir)
    with gateway_lock(state_dir).open("a") as file:
        try:
            # `holder` takes the lock for an instant, to look.
            retries.for_a_moment(BlockingIOError)(fcntl.flock, file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StateError(
                f"another gateway (process {holder(gateway_lock(state_dir))}) is using "
                f"{state_dir}; end it with `crewline stop`, or choose another state_dir"
            ) from None
        file.truncate(0)
        print(os.getpid(), file=file, flush=True)
        yield


def holder(lock: Path) -> int | None:
    """The process that holds a lock file, if any. The id in an unlocked file is stale."""
    try:
        with lock.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read())
    except (FileNotFoundError, ValueError):
        pass
    return None


def is_held_by_another(state_dir: Path) -> bool:
    return holder(gateway_lock(state_dir)) not in (None, os.getpid())


def rescued(state_dir: Path) -> Path:
    """The copy that a gateway saves when its database vanishes. The next start uses it."""
    return state_dir / "rescued.db"


def database(state_dir: Path) -> Path:
    return state_dir / "crewline.db"


def gateway_log(state_dir: Path) -> Path:
    return state_dir / "gateway.log"
