"""The commands for more than one machine."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import ConfigOption

app = typer.Typer()
host = typer.Typer(no_args_is_help=True, invoke_without_command=True)
db = typer.Typer(help="Move to PostgreSQL.", no_args_is_help=True)
app.add_typer(host, name="host")
app.add_typer(db, name="db")

People = Annotated[
    list[str] | None, typer.Option("--for", help="Reserve it for this person's id. Repeatable.")
]


@host.callback()
def join(
    context: typer.Context,
    file: Annotated[
        Path | None, typer.Option("--join", help="Serve the gateway that this file names.")
    ] = None,
) -> None:
    """Add and manage the machines that run agents, or with --join be one.

    Ctrl-C lets a joined host's turns finish and stops it; SIGTERM leaves its agents working.
    """
    from bot.cli.configuration import leave

    if file and context.invoked_subcommand:
        leave("--join takes no subcommand.", status=2)
    if file:
        from bot.cli import join as joining

        joining.join(file)


@host.command()
def add(
    name: Annotated[str, typer.Argument(help="Such as laptop.")],
    config: ConfigOption = None,
    people: People = None,
    output: Annotated[Path | None, typer.Option(help="Default: NAME.host.yaml")] = None,
) -> None:
    """Write a new host's file, with its credential, and the NATS configuration for it."""
    from bot.cli import hosts

    hosts.add(hosts.read(config), name, people or [], output or Path(f"{name}.host.yaml"))


@host.command("list")
def list_hosts(config: ConfigOption = None) -> None:
    """List the hosts, and what each has announced."""
    from bot.cli import hosts

    hosts.show(hosts.read(config))


@host.command()
def reserve(name: str, config: ConfigOption = None, people: People = None) -> None:
    """Say whose a host is. Without --for it is everybody's again."""
    from bot.cli import hosts

    hosts.reserve(hosts.read(config), name, people or [])


@host.command()
def drain(
    name: str,
    config: ConfigOption = None,
    move: Annotated[
        bool, typer.Option("--move", help="Move a session when it has a turn, instead of waiting.")
    ] = False,
) -> None:
    """Give a host no more work, and wait until its running turns have ended."""
    from bot.cli import hosts

    hosts.drain(hosts.read(config), name, move=move)


@host.command()
def resume(name: str, config: ConfigOption = None) -> None:
    """Give a drained host work again."""
    from bot.cli import hosts

    hosts.resume(hosts.read(config), name)


@host.command()
def remove(name: str, config: ConfigOption = None) -> None:
    """Revoke a host's credential. Its running turns are interrupted."""
    from bot.cli import hosts

    hosts.remove(hosts.read(config), name)


@db.command()
def copy(config: ConfigOption = None) -> None:
    """Copy state_dir's SQLite database into the empty `database` of bot.yaml, and verify it."""
    from bot.cli import configuration, db_copy

    db_copy.copy(configuration.read(config, warn=False))
