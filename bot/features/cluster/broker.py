"""NATS's configuration, with an account for each host, and the server that Crewline runs itself."""

import asyncio
import contextlib
import fcntl
import json
import os
import secrets
import shutil
import signal
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from bot.base import state
from bot.config.model import Config
from bot.link import bus
from storage.tables.hosts import Host

INSTALL = "Install it (apt install nats-server, or brew install nats-server)"
PATIENCE = 5.0
_RELOADED = b"Reloaded server configuration"
_ACCOUNT_LIMITS = {"max_mem": 2**24, "max_file": 2**29, "max_streams": 4, "max_consumers": 64}


class BrokerError(Exception):
    pass


def program(config: Config) -> str | None:
    """Find nats-server, which Debian puts outside an ordinary user's PATH."""
    return shutil.which("nats-server", path=f"{config.environ.get('PATH', '')}:/usr/sbin")


def address(config: Config, credential: str) -> bus.Address:
    ca = config.nats.ca.read_text() if config.nats.ca else ""
    return bus.Address(config.link or "", credential, ca)


def configure(config: Config, hosts: Iterable[Host]) -> None:
    """Write NATS's two configuration files. Neither holds a secret."""
    paths = state.BrokerPaths(config.state_dir)
    paths.root.mkdir(mode=0o700, exist_ok=True)
    # A server that has no user at all lets everybody in.
    accounts: dict[str, Any] = {"crewline": {"users": [_user(bus.new_credential())]}}
    for host in hosts:
        users = [{"nkey": host.public_key}, _user(host.gateway_credential)]
        accounts[f"crewline-{host.name}"] = {"jetstream": _ACCOUNT_LIMITS, "users": users}
    _write(paths.accounts, _settings({"accounts": accounts}))
    nats = config.nats
    server = {
        "listen": nats.listen or urlsplit(config.link or "").netloc,
        "jetstream": {"store_dir": paths.root, "max_mem": 2**40, "max_file": 2**42},
        **({"tls": {"cert_file": nats.cert, "key_file": nats.key}} if nats.cert else {}),
    }
    _write(paths.settings, f"{_settings(server)}include ./{paths.accounts.name}\n")


def _user(credential: str) -> dict[str, str]:
    return {"nkey": bus.public_key(credential)}


def _settings(sections: dict[str, Any]) -> str:
    text = partial(json.dumps, indent=2, default=str, ensure_ascii=False)
    return "".join(f"{name}: {text(value)}\n" for name, value in sections.items())


def _write(file: Path, text: str) -> None:
    draft = file.with_suffix(f".{secrets.token_hex(8)}")
    draft.write_text(text)
    draft.replace(file)


class NatsServer:
    """Runs NATS for as long as the gateway runs. Hosts work on without it, and reconnect."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._paths = state.BrokerPaths(config.state_dir)
        self._process: asyncio.subprocess.Process | None = None

    async def run(self) -> None:
        """Run the server. Raises `BrokerError` when it ends."""
        if not (found := program(self._config)):
            raise BrokerError(f"nats-server was not found. {INSTALL}, or set nats.managed: false")
        with self._paths.lock.open("a") as lock, self._paths.log.open("wb") as output:
            await self._take(lock.fileno())
            lock.truncate(0)
            self._process = process = await asyncio.create_subprocess_exec(
                *(found, "--config", self._paths.settings, "--pid", self._paths.lock),
                env={},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        try:
            await process.wait()
        finally:
            self._process = None
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        last = self._paths.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise BrokerError(f"nats-server ended: {last.rpartition('] ')[2]}. See {self._paths.log}")

    async def reload(self) -> None:
        """Have the server reload once it is ready, since an earlier signal would end it."""
        with contextlib.suppress(TimeoutError, ProcessLookupError):
            async with asyncio.timeout(PATIENCE):
                process = await self._until_logged(b"Server is ready", 1)
                reloads = self._paths.log.read_bytes().count(_RELOADED)
                process.send_signal(signal.SIGHUP)
                await self._until_logged(_RELOADED, reloads + 1)

    async def _until_logged(self, words: bytes, times: int) -> asyncio.subprocess.Process:
        while not (self._process and self._paths.log.read_bytes().count(words) >= times):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
        return self._process

    async def _take(self, lock: int) -> None:
        """Take the lock, ending any server that a killed gateway left holding it."""
        while True:
            with contextlib.suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if pid := state.holder(self._paths.lock):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            await asyncio.sleep(0.05)
