"""Starts the host of this machine, and connects to it."""

import asyncio
import subprocess
import sys
from collections.abc import Mapping

from bot.link import messages as link
from bot.link.environment import for_host
from bot.link.paths import HostPaths
from bot.link.wire import PIECE, Wire

START_DEADLINE = 30.0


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
