"""Starts the host of this machine, connects to it, and waits for it to exit."""

import asyncio
import contextlib
import subprocess
import sys
from collections.abc import Mapping

from bot.base import state
from bot.link import messages as link
from bot.link.environment import for_host
from bot.link.paths import HostPaths
from bot.link.wire import PIECE, Wire

START_DEADLINE = 30.0
EXIT_DEADLINE = 20.0


def launch(paths: HostPaths, environ: Mapping[str, str]) -> None:
    """Start a host, and block until it listens. It detaches itself, so it is not our child."""
    paths.root.mkdir(mode=0o700, exist_ok=True)
    with paths.log.open("ab") as output:
        try:
            subprocess.run(
                (sys.executable, "-P", "-m", "bot.host", paths.state_dir),
                env=for_host(environ),
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                timeout=START_DEADLINE,
                check=True,
            )
        except subprocess.SubprocessError as error:
            raise OSError(str(error)) from error


async def attach(paths: HostPaths) -> Wire[link.ToGateway, link.ToHost]:
    streams = await asyncio.open_unix_connection(paths.socket, limit=PIECE)
    return Wire(*streams, link.ToGateway)


async def wait_for_exit(paths: HostPaths) -> None:
    """Wait a while for a host that is on its way out. No other can start until it has exited."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(EXIT_DEADLINE):
            while state.holder(paths.lock):  # noqa: ASYNC110 (it is not our child)
                await asyncio.sleep(0.02)
