"""`crewline restart`: the gateway starts anew in its own process, while the host works on."""

import contextlib
import signal
import time
from pathlib import Path

import psutil
import typer

from bot.base import state
from bot.cli import control_client
from bot.cli.configuration import fail
from bot.cli.state_location import NOT_RUNNING

DEADLINE = 60.0


def restart_gateway(state_dir: Path) -> None:
    if not (pid := state.holder(state.gateway_lock(state_dir))):
        fail(f"No gateway runs in {state_dir}; start one with `crewline run`.", status=NOT_RUNNING)
    signal_and_wait(state_dir, pid, signal.SIGUSR1)
    typer.echo("Restarted.")


def signal_and_wait(state_dir: Path, pid: int, how: signal.Signals, *, patience: float = 0) -> None:
    asked_at, deadline = time.time(), time.monotonic() + DEADLINE + patience
    with contextlib.suppress(psutil.NoSuchProcess):
        gateway = psutil.Process(pid)
        gateway.send_signal(how)
        # Not the lock: looking at it just when the new gateway takes it would keep that one out.
        while gateway.status() != psutil.STATUS_ZOMBIE:
            if (answer := control_client.describe(state_dir)) and answer.started_at > asked_at:
                return
            if time.monotonic() > deadline:
                fail(f"Process {pid} does not answer; see `crewline logs`.", status=1)
            time.sleep(0.05)
    fail("The gateway ended and did not come back; `crewline run` will say why.", status=1)
