"""Credentials that expire, and that a program of their user's renews outside the sandbox."""

import asyncio
import contextlib
import math
import shlex
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bot.host.credentials.routes import Unavailable
from bot.host.system import mounts
from bot.host.system.processes import Process
from bot.host.system.site import Site
from bot.host.system.symlinks import is_within, real
from bot.link.messages import Failed

DEADLINE = 60.0
MARGIN = 120.0
"""Seconds before its end at which a token is renewed. Its program must think it due by then."""
PAUSE = 10.0
"""Seconds between two renewals, however often an agent has its requests refused."""
MAX_OUTPUT = 2**16

_RENEWING: dict[Path, asyncio.Task[None]] = {}


@dataclass(frozen=True, slots=True)
class Token:
    text: str = field(repr=False)
    expires: float = math.inf


@contextlib.asynccontextmanager
async def outside(
    site: Site, argv: Sequence[str], env: Mapping[str, str]
) -> AsyncIterator[Process]:
    """Run a program of the user's without a sandbox, in an empty folder. Raises `Unavailable`."""
    try:
        if await asyncio.to_thread(_is_changeable, site, argv, env):
            raise Unavailable("The program that renews the login is one that the agent can change.")
        with tempfile.TemporaryDirectory() as empty:
            # On a record of its own, since the end of a session must not cut a refresh short.
            process = await Site(Path(empty), site.records.with_name("login")).start(argv, env)
            try:
                async with asyncio.timeout(DEADLINE):
                    yield process
            finally:
                await process.end()
    except (Failed, TimeoutError, ValueError) as error:
        raise Unavailable(f"Authentication failed: {argv[0]} did not give a login.") from error


async def output_of(site: Site, argv: Sequence[str], env: Mapping[str, str]) -> str:
    """What such a program prints, or nothing if it fails."""
    async with outside(site, argv, env) as process:
        process.stdin.close()
        output = b""
        while data := await process.stdout.read(MAX_OUTPUT):
            output = (output + data)[:MAX_OUTPUT]
        return "" if await process.wait() else output.decode(errors="replace").strip()


@dataclass(slots=True, repr=False)
class StoredToken:
    """The access token in a user's file. Only the agent's own program writes that, outside.

    So the refresh token never enters a sandbox, and that program's own locks keep the sessions and
    the user's terminal from spending it twice.
    """

    file: Path
    parse: Callable[[str], Token]
    """Raises `ValueError`, `LookupError` or `TypeError` if the text holds no token."""
    refresh: Callable[[], Awaitable[object]]
    _token: Token | None = None
    _renewed: float = -math.inf

    async def value(self) -> str:
        if (token := await self._read()).expires - time.time() < MARGIN:
            await self.renew(token.text)
            token = await self._read()
        return token.text

    async def renew(self, refused: str) -> None:
        if self.file not in _RENEWING and time.monotonic() - self._renewed > PAUSE:
            _RENEWING[self.file] = asyncio.create_task(self._refresh(refused))
        if renewing := _RENEWING.get(self.file):
            await asyncio.shield(renewing)  # Cut short, it would lose the new refresh token.

    async def _refresh(self, refused: str) -> None:
        try:
            if (await self._read()).text == refused:  # Or else another program has renewed it.
                self._renewed = time.monotonic()
                await self.refresh()
        finally:
            del _RENEWING[self.file]

    async def _read(self) -> Token:
        try:
            self._token = self.parse(await asyncio.to_thread(self.file.read_text))
        except ValueError:
            pass  # A program is writing it.
        except (OSError, LookupError, TypeError):
            self._token = None
        if not self._token:
            raise Unavailable(f"Not logged in: {self.file} holds no login.")
        return self._token


@dataclass(slots=True, repr=False)
class PrintedKey:
    """A key that a command of the user's prints, and that is kept for `lifetime` seconds."""

    run: Callable[[], Awaitable[str]]
    lifetime: float
    _key: str = ""
    _printed: float = -math.inf
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def value(self) -> str:
        async with self._lock:
            if not self._key or time.monotonic() - self._printed > self.lifetime:
                self._key, self._printed = await self.run(), time.monotonic()
        if not self._key:
            raise Unavailable("Authentication failed: the command that prints the key gave none.")
        return self._key

    async def renew(self, refused: str) -> None:
        if refused == self._key and time.monotonic() - self._printed > PAUSE:
            self._key = ""


async def finish() -> None:
    """Wait for the renewals that are under way."""
    await asyncio.gather(*_RENEWING.values(), return_exceptions=True)


def _is_changeable(site: Site, argv: Sequence[str], env: Mapping[str, str]) -> bool:
    """Whether a command names a file that the agent at this site can write to."""
    writable = mounts.writable(site.top, site.sandbox.mounts if site.sandbox else ())
    words = shlex.split(argv[2]) if tuple(argv[1:2]) == ("-c",) and len(argv) > 2 else argv
    paths = (shutil.which(word, path=env.get("PATH")) or word for word in words)
    named = (Path(path.replace("$HOME", "~")).expanduser() for path in paths)
    return any(path.is_absolute() and is_within(real(path), writable) for path in named)
