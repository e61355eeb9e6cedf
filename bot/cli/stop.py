"""`crewline stop`. It stops the gateway with its host, and then any host that was left behind."""

import contextlib
import os
import signal
import time
from pathlib import Path

import typer

from bot.base import state
from bot.cli.configuration import fail
from bot.link.paths import HostPaths

DEADLINE = 30.0
"""Seconds that a process gets to exit, once it waits for no turn."""
ANNOUNCE_AFTER = 2.0


def stop_all(state_dir: Path, *, grace: float, now: bool) -> None:
    was_running = [_stop_gateway(state_dir, now=now), stop_host(state_dir, 0 if now else grace)]
    if broker := state.holder(state.BrokerPaths(state_dir).lock):  # A killed gateway left it.
        _signal(broker, signal.SIGTERM)
    typer.echo("Stopped." if any(was_running) else f"Crewline is not running in {state_dir}.")


def _stop_gateway(state_dir: Path, *, now: bool) -> bool:
    """Stop the gateway. It has its own deadline, so we wait for as long as it answers."""
    if not (pid := state.holder(lock := state.gateway_lock(state_dir))):
        return False
    _signal(pid, signal.SIGQUIT if now else signal.SIGINT)
    try:
        if not (now or _ends(lock, pid, ANNOUNCE_AFTER)):
            _announce_wait()
            while not _ends(lock, pid, DEADLINE) and _answers(state_dir):
                pass
    except KeyboardInterrupt:
        _signal(pid, signal.SIGQUIT)
    _expect_end(lock, pid)
    return True


def stop_host(state_dir: Path, grace: float) -> bool:
    """Stop the host. It keeps its turns' results on disk, to be delivered at the next start."""
    if not (pid := state.holder(lock := HostPaths(state_dir).lock)):
        return False
    _signal(pid, signal.SIGINT)
    with contextlib.suppress(KeyboardInterrupt):
        if not _ends(lock, pid, min(grace, ANNOUNCE_AFTER)) and grace > ANNOUNCE_AFTER:
            _announce_wait()
            _ends(lock, pid, grace - ANNOUNCE_AFTER)
    if state.holder(lock) == pid:
        _signal(pid, signal.SIGTERM)
    _expect_end(lock, pid)
    return True


def _announce_wait() -> None:
    typer.echo("Waiting for running turns to finish. Ctrl-C interrupts them.")


def _answers(state_dir: Path) -> bool:
    from bot.cli import control_client  # It takes a second, which a usual stop does not.

    return control_client.describe(state_dir) is not None


def _signal(pid: int, number: signal.Signals) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def _ends(lock: Path, pid: int, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while state.holder(lock) == pid:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _expect_end(lock: Path, pid: int) -> None:
    if not _ends(lock, pid, DEADLINE):
        fail(f"Process {pid} did not stop; end it with: kill -9 {pid}", status=1)
