"""The `crewline` command. Each subcommand imports what it needs, so that the rest stay quick."""

import gc
import json
from importlib.metadata import version
from typing import Annotated

import typer

from bot.cli import cluster, operate, service, triggers
from bot.cli.doctor import command as doctor
from bot.cli.options import ConfigOption
from bot.cli.setup import command as setup

app = typer.Typer(
    help="Put coding agents to work from Slack, Lark, Telegram and the browser.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

for family in (setup, doctor, operate, triggers, cluster, service):
    app.add_typer(family.app)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        typer.echo(f"crewline {version('crewline')}")
        raise typer.Exit


@app.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def run(config: ConfigOption = None) -> None:
    """Run the bot. Ctrl-C stops it and its agents; SIGTERM leaves the agents working."""
    gc.disable()  # Until all is loaded: collecting meanwhile takes a tenth of the start.
    from bot.cli import configuration
    from bot.cli.run import run_in_foreground

    run_in_foreground(configuration.read(config, may_create=True))


@app.command()
def check(config: ConfigOption = None) -> None:
    """Validate bot.yaml, and load its plugins. Exits 0 if it is right, and 2 if not."""
    from bot.cli import configuration

    found = configuration.read(config)
    configuration.try_plugins(found)
    typer.echo(f"{found.path} is valid.")


@app.command()
def schema() -> None:
    """Print bot.yaml's JSON Schema, for an editor."""
    from bot.config.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


def main() -> None:
    app(prog_name="crewline")
