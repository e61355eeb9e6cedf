"""`crewline host --join`: the relay in the foreground, until a signal ends it."""

import asyncio
import importlib.util
import logging
import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.base import state
from bot.cli.configuration import fail
from bot.config.cluster import NEEDS_EXTRA
from bot.config.source import ConfigError

if TYPE_CHECKING:
    from bot.relay.relay import Relay


def join(file: Path) -> None:
    if not importlib.util.find_spec("nats"):
        fail(f"To join, {NEEDS_EXTRA}", status=2)
    from bot.cli.doctor import sandbox
    from bot.config.host_file import read_membership
    from bot.relay.relay import CannotJoin, Relay

    try:
        machine = read_membership(file.absolute(), os.environ)
    except ConfigError as error:
        fail(str(error), status=2)
    for lack in sorted(machine.lacks()):
        typer.secho(f"WARNING: {lack}", fg="yellow", err=True)
    if cause := sandbox.problem():
        refusal = "No sandbox can be made here, so every turn that needs one will be refused."
        typer.secho(f"WARNING: {refusal}\n{cause}", fg="yellow", err=True)
    if not (machine.offer.agents and machine.offer.workspaces):
        fail(f"This machine needs an agent and a workspace to offer; mend {file}.", status=2)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    try:
        with state.hold(machine.state_dir):
            asyncio.run(_until_signal(Relay(machine, typer.echo)))
    except (state.StateError, CannotJoin) as error:
        fail(f"Crewline cannot join: {error}", status=1)


async def _until_signal(relay: "Relay") -> None:
    def stop() -> None:
        typer.echo("Stopping once the running turns have ended. Ctrl-C again interrupts them.")
        relay.stop()

    loop, running = asyncio.get_running_loop(), asyncio.create_task(relay.run())
    loop.add_signal_handler(signal.SIGINT, stop)
    loop.add_signal_handler(signal.SIGTERM, running.cancel)
    await asyncio.wait([running])
    if not running.cancelled():
        running.result()
