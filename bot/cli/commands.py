"""The list of the subcommands of `crewline`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from bot.base.release import version
from bot.cli import checks, cluster, operate, service, triggers
from bot.cli.setup_command import SetupCommand, setup
from bot.cli.terminal.command import terminal

_SETTINGS: dict[Callable[..., None], dict[str, Any]] = {
    setup: {"cls": SetupCommand},
    terminal: {"context_settings": {"allow_interspersed_args": False}},
}


def _group(*commands: Callable[..., None] | typer.Typer, **settings: Any) -> typer.Typer:
    """Put commands and further groups together. A command is named after its function."""
    group = typer.Typer(no_args_is_help=True, **settings)
    for command in commands:
        if isinstance(command, typer.Typer):
            group.add_typer(command)
        else:
            name = command.__name__.strip("_").replace("_", "-")
            group.command(name, **_SETTINGS.get(command, {}))(command)
    return group


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"crewline {version()}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


app = _group(
    *(operate.run, checks.check, checks.schema, setup, checks.doctor),
    *(operate.status, operate.stop, operate.restart, operate.backup, operate.restore),
    *(operate.logs, operate.audit, operate.send, operate.why, operate.blame),
    *(triggers.ask, terminal),
    _group(
        *(triggers.create, triggers.list_, triggers.revoke, triggers.rotate_web),
        name="token",
        help="Manage API tokens, and the web chat's.",
    ),
    _group(
        *(
            cluster.add,
            cluster.list_,
            cluster.reserve,
            cluster.drain,
            cluster.resume,
            cluster.remove,
        ),
        name="host",
        callback=cluster.host,
        invoke_without_command=True,
    ),
    _group(cluster.copy, name="db", help="Move to PostgreSQL."),
    _group(
        *(service.install, service.uninstall),
        name="service",
        help="Run the bot under systemd or launchd.",
    ),
    callback=_options,
    help="Put coding agents to work from Slack, Lark, Telegram and the browser.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
