"""`crewline status`. It reads the processes' locks, asks the gateway, and reads the database."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import typer
from msgspec import Struct

from bot.base import release, state
from bot.cli import control_client
from bot.cli.state_location import NOT_RUNNING
from bot.gateway.control_messages import BotState
from bot.link.messages import LOCAL
from bot.link.paths import HostPaths
from storage import overview, turns
from storage.errors import StorageError


class ProcessStatus(Struct, frozen=True):
    state: Literal["running", "standby", "silent", "stopped"]
    pid: int | None


class TurnCounts(Struct, frozen=True):
    running: int = 0
    waiting: int = 0
    queued: int = 0


class ReplyCounts(Struct, frozen=True):
    undelivered: int = 0
    failed: int = 0


class StatusReport(Struct, frozen=True, kw_only=True):
    """Scripts read this as JSON, so its names are public."""

    version: str
    gateway_version: str | None
    """None if no gateway answers, and empty if it is too old to tell its version."""
    state_dir: str
    gateway: ProcessStatus
    host: ProcessStatus
    bots: dict[str, BotState]
    hosts: dict[str, str]
    turns: TurnCounts | None
    replies: ReplyCounts | None


def report(state_dir: Path, database: Path | str, *, as_json: bool) -> None:
    status = _gather(state_dir, database)
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(status)))
    else:
        typer.echo("\n".join(f"{label:<8} {text}" for label, text in _lines(status)))
    if status.gateway.state not in ("running", "standby"):
        raise typer.Exit(NOT_RUNNING)


def _gather(state_dir: Path, database: Path | str) -> StatusReport:
    if description := control_client.describe(state_dir):
        gateway = ProcessStatus("standby" if description.is_standby else "running", description.pid)
    else:
        pid = state.holder(state.gateway_lock(state_dir))
        gateway = ProcessStatus("silent" if pid else "stopped", pid)
    host = state.holder(HostPaths(state_dir).lock)
    turn_counts, replies = _count(database)
    return StatusReport(
        version=release.version(),
        gateway_version=description.version if description else None,
        state_dir=str(state_dir),
        gateway=gateway,
        host=ProcessStatus("running" if host else "stopped", host),
        bots=description.bots if description else {},
        hosts=description.hosts if description else {},
        turns=turn_counts,
        replies=replies,
    )


def _count(database: Path | str) -> tuple[TurnCounts | None, ReplyCounts | None]:
    if overview.is_absent(database):
        return TurnCounts(), ReplyCounts()
    try:
        with overview.reading(database) as db:
            return TurnCounts(
                running=overview.count_turns(db, "running"),
                waiting=overview.count_turns(db, "waiting", "parked"),
                queued=overview.count_turns(db, *turns.UNSTARTED, "resuming"),
            ), ReplyCounts(
                undelivered=overview.count_outbound(db, "pending"),
                failed=overview.count_outbound(db, "failed"),
            )
    except StorageError as error:
        typer.secho(f"WARNING: {error}", fg="yellow", err=True)
        return None, None


def _lines(status: StatusReport) -> Iterator[tuple[str, str]]:
    yield "Gateway", _describe(status.gateway)
    is_idle = status.gateway.state == "running" and not status.host.pid
    yield "Host", _describe(status.host) + ("; it starts when it is needed" if is_idle else "")
    for name, health in status.hosts.items():
        if name != LOCAL:
            yield "Host", f"{name}: {health}"
    for name, bot in status.bots.items():
        yield "Bot", f"{name} ({bot.platform}): {bot.state}"
        if bot.problem:
            yield "", bot.problem
        if bot.link:
            yield "", f"open {bot.link}"
        if bot.pairing_code:
            yield "", f"it has no owner; to become it, send it: !pair {bot.pairing_code}"
    if counts := status.turns:
        waits = f"{counts.waiting} waiting for a person, {counts.queued} queued"
        yield "Turns", f"{counts.running} running, {waits}"
    if replies := status.replies:
        yield "Replies", f"{replies.undelivered} undelivered, {replies.failed} given up on"
    yield "Version", status.version
    if status.gateway_version not in (None, status.version):
        running = status.gateway_version or "an older version"
        yield "", f"the gateway runs {running}; `crewline restart` starts it on what is installed"
    yield "State", status.state_dir


def _describe(process: ProcessStatus) -> str:
    return {
        "running": f"running (process {process.pid})",
        "standby": f"standing by (process {process.pid}), as another leads or the database is away",
        "silent": f"not answering (process {process.pid}); it may be starting or stopping",
        "stopped": "not running",
    }[process.state]
