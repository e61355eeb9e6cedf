"""The `crewline host` commands. They write to the database, which a running gateway polls."""

import io
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import typer
from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString
from sqlmodel import Session as Db

from bot.base import state
from bot.cli import columns, configuration, control_client, database
from bot.cli.configuration import fail
from bot.config.fields import suggest
from bot.config.model import Config
from bot.core.fleet import LOOK_EVERY, profile_of
from bot.link.messages import LOCAL
from storage import hosts, slots, turns
from storage.tables.hosts import Host

T = TypeVar("T")

HEADINGS = ("NAME", "STATE", "RUNNING", "SESSIONS", "AGENTS", "WORKSPACES", "RESERVED FOR")
_PREFACE = """\
# One machine's key to Crewline; keep it private. There, run: crewline host --join {file}
# Set the programs and paths below to that machine's, and remove what it should not offer.
"""


def read(path: Path | None) -> Config:
    if not (config := configuration.read(path, warn=False)).link:
        example = "link: nats://127.0.0.1:4222"
        fail(f"Hosts need a link. Add one to {config.path}, such as `{example}`.", status=2)
    return config


def add(config: Config, name: str, people: list[str], file: Path) -> None:
    from bot.link import bus

    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,19}", name) or name in (LOCAL, "auto"):
        rule = "up to 20 small letters, digits and hyphens, and neither local nor auto"
        fail(f"A host's name is {rule}.", status=2)
    credential = bus.new_credential()
    row = Host(
        name=name,
        public_key=bus.public_key(credential),
        gateway_credential=bus.new_credential(),
        reserved_for=_ids(people),
        created_at=time.time(),
    )

    def insert(db: Db) -> bool:
        if is_new := not db.get(Host, name):
            db.add(row)
            database.audit(db, "host added", f"{name} {row.reserved_for}".strip())
        return is_new

    try:
        with open(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as output:  # noqa: PTH123
            output.write(_PREFACE.format(file=file.name) + _membership(config, name, credential))
    except OSError as error:
        fail(f"Cannot write {file}: {error.strerror}. Name another with --output.", status=2)
    try:
        if not _transact(config, insert):
            fail(f"There is a host named {name}. Remove it first, or pick another name.", status=2)
    except typer.Exit:
        file.unlink()
        raise
    typer.echo(f"Wrote {file}. Move it to that machine, and run there:")
    typer.echo(f"  crewline host --join {file.name}")
    _configure_nats(config)


def show(config: Config) -> None:
    description = control_client.describe(config.state_dir)
    healths = description.hosts if description else {}

    def rows(db: Db) -> list[tuple[str, ...]]:
        sessions = slots.open_by_host(db)
        return [
            (
                row.name,
                healths.get(row.name, "draining" if row.drain else "unknown").partition(":")[0],
                f"{turns.count_active(db, row.name)}/{profile.max_running}",
                str(sessions.get(row.name, 0)),
                *(
                    ",".join(sorted(filter(str.isprintable, names or ()))) or "-"
                    for names in (profile.agents, profile.workspaces, profile.reserved_for)
                ),
            )
            for row, profile in ((host, profile_of(host)) for host in hosts.every(db))
        ]

    if found := _transact(config, rows):
        columns.show(HEADINGS, *found)
    else:
        typer.echo("There are no hosts. `crewline host add NAME` makes one.")


def reserve(config: Config, name: str, people: list[str]) -> None:
    _change(config, name, reserved_for=_ids(people))
    typer.echo(
        f"{name} is {'reserved for ' + ', '.join(people) if people else 'open to everybody'}."
    )


def drain(config: Config, name: str, *, move: bool) -> None:
    _change(config, name, drain="move" if move else "wait")
    last = 0
    while True:
        time.sleep(2 * LOOK_EVERY)  # Until it has looked, the gateway may start another.
        if not (count := _transact(config, lambda db: turns.count_active(db, name))):
            break
        if last != (last := count):
            typer.echo(f"Waiting for {count} running turn{'s' * (count > 1)}.")
    typer.echo(f"{name} runs nothing. `crewline host resume {name}` gives it work again.")


def resume(config: Config, name: str) -> None:
    _change(config, name, drain="")
    typer.echo(f"{name} takes work again.")


def remove(config: Config, name: str) -> None:
    def delete(db: Db, row: Host) -> None:
        db.delete(row)
        database.audit(db, "host removed", name)

    _with_host(config, name, delete)
    typer.echo(f"Removed {name}. Its sessions can be moved from their chats.")
    _configure_nats(config)


def _ids(people: list[str]) -> str:
    if wrong := [person for person in people if not re.fullmatch(r"[^@,\s]+", person)]:
        fail(f"{wrong[0]!r} is not a person's id; `/whoami` in the chat tells it.", status=2)
    return " ".join(people)


def _change(config: Config, name: str, **values: str) -> None:
    _with_host(config, name, lambda _, row: row.sqlmodel_update(values))


def _with_host(config: Config, name: str, act: Callable[[Db, Host], object]) -> None:
    def run(db: Db) -> list[str]:
        names = [host.name for host in hosts.every(db)]
        if name in names:
            act(db, db.get_one(Host, name))
        return names

    if name not in (names := _transact(config, run)):
        fail(f"No host is named {name}; {suggest(name, names)}", status=2)


def _transact(config: Config, unit: Callable[[Db], T]) -> T:
    return database.transact(config.state_dir, config.location, unit)


def _configure_nats(config: Config) -> None:
    from bot.features.cluster import broker

    broker.configure(config, _transact(config, hosts.every))
    if not config.nats.managed:
        accounts = state.BrokerPaths(config.state_dir).accounts
        typer.echo(f"Give your NATS server the new {accounts}, and reload it.")
    elif not broker.program(config):
        typer.secho(f"WARNING: nats-server was not found. {broker.INSTALL}.", fg="yellow", err=True)


def _membership(config: Config, name: str, credential: str) -> str:
    home = config.environ.get("HOME") or Path.home()

    def portable(path: Path) -> str:
        return str("~" / path.relative_to(home) if path.is_relative_to(home) else path)

    values: dict[str, Any] = {"name": name, "link": config.link, "credential": credential}
    if config.nats.ca:
        values["ca"] = LiteralScalarString(config.nats.ca.read_text())
    values |= {
        "state_dir": f"./{name}-state",
        "max_running": 4,
        "agents": {key: {"command": list(agent.command)} for key, agent in config.agents.items()},
        "workspaces": {key: portable(space.path) for key, space in config.workspaces.items()},
    }
    yaml = YAML()
    yaml.default_flow_style, yaml.width = False, 1000
    yaml.dump(values, text := io.StringIO())
    return text.getvalue().replace("${", "$${")
