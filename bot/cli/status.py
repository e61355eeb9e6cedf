"""`crewline status`: the processes by their locks, the bots by asking, the rest from storage."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
import typer
from msgspec import Struct

from bot.base import state
from bot.cli import control_client
from bot.cli.state_location import NOT_RUNNING
from bot.gateway.control_messages import BotState
from bot.link.messages import LOCAL
from bot.link.paths import HostPaths
from storage import overview, turns
from storage.errors import StorageError


class Process(Struct, frozen=True):
    state: Literal["running", "standby", "silent", "stopped"]
    pid: int | None


class Turns(Struct, frozen=True):
    running: int = 0
    waiting: int = 0
    queued: int = 0


class Replies(Struct, frozen=True):
    undelivered: int = 0
    failed: int = 0


class Status(Struct, frozen=True, kw_only=True):
    """Scripts read this as JSON, so its names are public."""

    state_dir: str
    gateway: Process
    host: Process
    bots: dict[str, BotState]
    hosts: dict[str, str]
    turns: Turns | None
    replies: Replies | None


def report(state_dir: Path, database: Path | str, *, as_json: bool) -> None:
    status = _gather(state_dir, database)
    if as_json:
        typer.echo(msgspec.json.format(msgspec.json.encode(status)))
    else:
        typer.echo("\n".join(f"{label:<8} {text}" for label, text in _lines(status)))
    if status.gateway.state not in ("running", "standby"):
        raise typer.Exit(NOT_RUNNING)


def _gather(state_dir: Path, database: Path | str) -> Status:
    if description := control_client.describe(state_dir):
        gateway = Process("standby" if description.is_standby else "running", description.pid)
    else:
        pid = state.holder(state.gateway_lock(state_dir))
        gateway = Process("silent" if pid else "stopped", pid)
    host = state.holder(HostPaths(state_dir).lock)
    tx, replies = _count(database)
    return Status(
        state_dir=str(state_dir),
        gateway=gateway,
        host=Process("running" if host else "stopped", host),
        bots=description.bots if description else {},
        hosts=description.hosts if description else {},
        turns=tx,
        replies=replies,
    )


def _count(database: Path | str) -> tuple[Turns | None, Replies | None]:
    if overview.is_absent(database):
        return Turns(), Replies()
    try:
        with overview.reading(database) as db:
            return Turns(
                running=overview.count_turns(db, "running"),
                waiting=overview.count_turns(db, "waiting"),
                queued=overview.count_turns(db, *turns.UNSTARTED),
            ), Replies(
                undelivered=overview.count_outbound(db, "pending"),
                failed=overview.count_outbound(db, "failed"),
            )
    except StorageError as error:
        typer.secho(f"WARNING: {error}", fg="yellow", err=True)
        return None, None


def _lines(status: Status) -> Iterator[tuple[str, str]]:
    yield "Gateway", _said(status.gateway)
    is_idle = status.gateway.state == "running" and not status.host.pid
    yield "Host", _said(status.host) + ("; it starts when it is needed" if is_idle else "")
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
    if tx := status.turns:
        waits = f"{tx.waiting} waiting for a person, {tx.queued} queued"
        yield "Turns", f"{tx.running} running, {waits}"
    if replies := status.replies:
        yield "Replies", f"{replies.undelivered} undelivered, {replies.failed} given up on"
    yield "State", status.state_dir


def _said(process: Process) -> str:
    return {
        "running": f"running (process {process.pid})",
        "standby": f"standing by (process {process.pid}), as another leads or the database is away",
        "silent": f"not answering (process {process.pid}); it may be starting or stopping",
        "stopped": "not running",
    }[process.state]
