"""The commands for more than one machine."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import ConfigOption

People = Annotated[
    list[str] | None, typer.Option("--for", help="Reserve it for this person's id. Repeatable.")
]


def host(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Option("--join", help="Serve the gateway that this file names.")
    ] = None,
) -> None:
    """Manage the machines that run agents. With --join, run this machine as one of them.

    Ctrl-C lets a joined host's turns finish and stops it; SIGTERM leaves its agents working.
    """
    from bot.cli.configuration import fail

    if file and context.invoked_subcommand:
        fail("--join takes no subcommand.", status=2)
    if file:
        from bot.cli.join import join

        join(file)


def add(
    name: Annotated[str, typer.Argument(help="Such as laptop.")],
    config: ConfigOption = None,
    people: People = None,
    output: Annotated[Path | None, typer.Option(help="Default: NAME.host.yaml")] = None,
) -> None:
    """Write a new host's file, with its credential, and the NATS configuration for it."""
    from bot.cli import hosts

    hosts.add(hosts.read(config), name, people or [], output or Path(f"{name}.host.yaml"))


def list_(config: ConfigOption = None) -> None:
    """List the hosts, with their state, agents and workspaces."""
    from bot.cli import hosts

    hosts.show(hosts.read(config))


def reserve(name: str, config: ConfigOption = None, people: People = None) -> None:
    """Reserve a host for certain people. Without --for, anyone may use it again."""
    from bot.cli import hosts

    hosts.reserve(hosts.read(config), name, people or [])


def drain(
    name: str,
    config: ConfigOption = None,
    move: Annotated[
        bool, typer.Option("--move", help="Move each session to another host at its next turn.")
    ] = False,
) -> None:
    """Give a host no more work, and wait until its running turns have ended."""
    from bot.cli import hosts

    hosts.drain(hosts.read(config), name, move=move)


def resume(name: str, config: ConfigOption = None) -> None:
    """Give a drained host work again."""
    from bot.cli import hosts

    hosts.resume(hosts.read(config), name)


def remove(name: str, config: ConfigOption = None) -> None:
    """Revoke a host's credential. Its running turns are interrupted."""
    from bot.cli import hosts

    hosts.remove(hosts.read(config), name)


def copy(config: ConfigOption = None) -> None:
    """Copy state_dir's SQLite database into the empty `database` of bot.yaml, and verify it."""
    from bot.cli import configuration, db_copy

    db_copy.copy(configuration.read(config, warn=False))
