"""The commands that run a bot and look after it."""

from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import ConfigOption


def run(config: ConfigOption = None) -> None:
    """Run the bot. Ctrl-C stops it and its agents; SIGTERM leaves the agents working."""
    from bot.cli import configuration
    from bot.cli.run import run_in_foreground

    run_in_foreground(configuration.read(config, may_create=True))


def status(
    config: ConfigOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the processes, bots, turns, replies and version. Exits 3 if no gateway runs."""
    from bot.cli import state_location
    from bot.cli.status import report

    report(state_location.state_dir(config), state_location.database(config), as_json=as_json)


def stop(
    config: ConfigOption = None,
    now: Annotated[bool, typer.Option("--now", help="Interrupt running turns at once.")] = False,
) -> None:
    """Stop the bot and its agents. Running turns get `shutdown_grace` to finish."""
    from bot.cli import state_location
    from bot.cli.stop import stop_all

    stop_all(state_location.state_dir(config), grace=state_location.shutdown_grace(config), now=now)


def restart(config: ConfigOption = None) -> None:
    """Start the gateway anew, on the installed code and bot.yaml. No turn is interrupted."""
    from bot.cli import configuration
    from bot.cli.restart import restart_gateway

    restart_gateway(configuration.read(config).state_dir)


def backup(
    file: Annotated[
        Path | None, typer.Argument(help="A new file, or a folder. Default: backups in state_dir.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Copy the database, also while the bot runs, and print the copy's path."""
    from bot.cli import backups, state_location

    backups.require_file(state_location.database(config), "pg_dump")
    backups.back_up(state_location.state_dir(config), file)


def restore(
    file: Annotated[Path, typer.Argument(help="A file from `crewline backup`.")],
    config: ConfigOption = None,
) -> None:
    """Replace the database with a backup. The old database is kept, and a running bot restarts."""
    from bot.cli import backups, configuration

    read = configuration.read(config)
    backups.require_file(read.location, "pg_restore")
    backups.restore_backup(read.state_dir, file, grace=read.shutdown_grace)


def logs(
    config: ConfigOption = None,
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=0, max=10**6, help="Lines to show.")
    ] = 50,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing new lines.")
    ] = False,
    host: Annotated[bool, typer.Option("--host", help="The host's log instead.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the lines as stored.")] = False,
) -> None:
    """Print the last lines of the gateway's log."""
    from bot.base.state import gateway_log
    from bot.cli import state_location
    from bot.cli.logs import show
    from bot.link.paths import HostPaths

    state_dir = state_location.state_dir(config)
    path = HostPaths(state_dir).log if host else gateway_log(state_dir)
    show(path, lines=lines, follow=follow, as_json=as_json)


def audit(
    config: ConfigOption = None,
    after: Annotated[
        int, typer.Option(min=0, max=2**31 - 1, help="Only entries with a greater `seq`.")
    ] = 0,
) -> None:
    """Print the audit log as JSON, oldest first."""
    from bot.cli import configuration
    from bot.cli.audit import export

    export(configuration.read(config, warn=False), after=after)


def send(
    text: Annotated[
        str | None, typer.Argument(help="Markdown, up to 200 KB. Default: standard input.")
    ] = None,
    config: ConfigOption = None,
    bot: Annotated[
        str | None, typer.Option(help="The bot's name. Needed if there are several.")
    ] = None,
    chat: Annotated[str | None, typer.Option(help="The id of the chat.")] = None,
    thread: Annotated[str | None, typer.Option(help="The id of a thread's first message.")] = None,
    person: Annotated[str | None, typer.Option(help="An id, for a direct message.")] = None,
    key: Annotated[
        str | None, typer.Option(help="A message with this key is posted to a place only once.")
    ] = None,
    wait: Annotated[int, typer.Option(min=0, max=3600, help="Seconds to wait for delivery.")] = 30,
) -> None:
    """Post a message as a bot.

    Exits 0 if delivered, 1 if refused, 2 on bad input, 3 if no gateway runs, 4 if it is stored
    and still being tried, and 5 if the gateway did not answer.
    """
    from bot.cli import state_location
    from bot.cli.send import send_message

    state_dir = state_location.state_dir(config)
    send_message(
        state_dir, text, bot=bot, chat=chat, thread=thread, person=person, key=key, wait=wait
    )


def blame(
    location: Annotated[str, typer.Argument(metavar="FILE:LINE", help="As git takes the path.")],
    config: ConfigOption = None,
) -> None:
    """Show who asked for a line of code, which agent wrote it, who approved, and what it cost."""
    from bot.cli import configuration
    from bot.cli.blame import explain

    explain(configuration.read(config, warn=False), location)


def why(
    config: ConfigOption = None,
    limit: Annotated[int, typer.Option(min=1, max=10_000, help="How many events.")] = 20,
    bot: Annotated[str | None, typer.Option(help="Only this bot's.")] = None,
) -> None:
    """List the latest inbound events, and what was decided for each."""
    from bot.cli import state_location
    from bot.cli.why import explain

    explain(state_location.database(config), limit=limit, bot=bot)
