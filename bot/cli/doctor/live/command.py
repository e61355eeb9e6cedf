"""Checks the chosen bots one after another, and decides the exit status."""

import asyncio
import logging
import signal
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from bot.base import state
from bot.cli.configuration import fail
from bot.cli.doctor import bots, findings, runner
from bot.cli.doctor.live import report, running, stopped
from bot.cli.doctor.live.table import Table
from bot.config.bots import load_platform
from bot.config.model import WEB, Config
from bot.features.live_check.messages import CheckLive, Invalid, Progress, Result, Waiting

FAILED, INVALID, INTERRUPTED = 1, 2, 130

_SIGNALS = [signal.Signals[f"SIG{name}"] for name in ("INT", "TERM", "HUP", "QUIT", "USR1", "USR2")]
"""While a check holds the gateway's lock, `crewline stop` and `restart` send it theirs."""
_WEB_CHAT = (
    "The web chat has no platform behind it, and so no scope or setting to check. "
    "To try it, open the link that `crewline status` shows."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    bot: str | None
    chat: str | None
    owner: str | None
    wait: float
    report: Path | None


def check_live(config: Config, options: Options) -> int:
    """Return the exit status."""
    names = _chosen(config, options)
    if options.report:
        _save(options.report, [])  # A wrong path is refused before anybody has to click.
    logging.getLogger().addHandler(logging.NullHandler())  # The table says what went wrong.
    tables, is_interrupted = asyncio.run(_check_all(config, names, options))
    counts = Counter[str](row.outcome for table in tables if table.results for row in table.rows)
    counts["fail"] += sum(found.level == "fail" for table in tables for found in table.findings)
    if any(table.results for table in tables):
        typer.echo(
            f"\nWorking: {counts['ok']}. Failures: {counts['fail']}. Not tried: {counts['skip']}."
        )
    if options.report:
        _save(options.report, tables)
        typer.echo(f"The report is in {options.report}. It holds no token, text, name or id.")
    if is_interrupted:
        return INTERRUPTED
    if not all(table.results for table in tables):
        return INVALID
    return FAILED if counts["fail"] or not all(table.is_complete for table in tables) else 0


def _chosen(config: Config, options: Options) -> list[str]:
    names = [options.bot] if options.bot else list(config.bots)
    if not config.bots or names == [WEB]:
        more = "" if config.bots else "\nTo add a bot on a chat platform, run: crewline setup"
        fail(f"{_WEB_CHAT}{more}", status=INVALID)
    if names[0] not in config.bots or (len(names) > 1 and (options.chat or options.owner)):
        fail(f"Name one of these with --bot: {', '.join(config.bots)}", status=INVALID)
    if options.chat and options.owner:
        fail("Give --chat or --owner, but not both.", status=INVALID)
    return names


def _save(path: Path, tables: list[Table]) -> None:
    try:
        path.write_text(report.render(tables), encoding="utf-8")
    except OSError as error:
        fail(f"The report cannot be written to {path}: {error.strerror}", status=INVALID)


async def _check_all(
    config: Config, names: list[str], options: Options
) -> tuple[list[Table], bool]:
    loop, tables = asyncio.get_running_loop(), []
    interruption = asyncio.Future[None]()

    def interrupt() -> None:
        if not interruption.done():
            interruption.set_result(None)
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            with suppress(OSError):  # The terminal may have been closed.
                typer.echo("\nCleaning up. Ctrl-C again leaves at once.")

    with suppress(RuntimeError):  # Only the main thread gets signals.
        for number in _SIGNALS:
            loop.add_signal_handler(number, interrupt)
    for name in names:
        if not interruption.done():
            tables.append(await _check(config, name, options, interruption))
    return tables, interruption.done()


async def _check(
    config: Config, name: str, options: Options, interruption: asyncio.Future[None]
) -> Table:
    platform = config.bots[name].platform
    load_guide = load_platform(platform).guide
    found = await runner.collect(config, name, bots.check(config, name))
    findings.show(f"The bot {name}", found)
    table = Table(
        platform=platform,
        guide=load_guide() if load_guide else None,
        is_direct=not options.chat,
        is_running=bool(state.holder(state.gateway_lock(config.state_dir))),
        findings=found,
    )
    owner = f"the owner {options.owner}" if options.owner else "its first owner"
    where = f"the chat {options.chat}" if options.chat else f"a direct message to {owner}"

    def tell(progress: Progress) -> None:
        match progress:
            case Result():
                table.results[progress.step] = progress
            case Waiting(code):
                typer.echo(
                    f"Go there, press the button, and reply with {code} as the message says. "
                    f"Waiting for up to {options.wait:g} s."
                )
            case Invalid(reason):
                typer.secho(f"Nothing was tried. {config.mask.text(reason)}", fg="red", err=True)

    typer.echo(f"\nTrying {name} in {where}.")
    request = CheckLive(bot=name, chat=options.chat, owner=options.owner, wait=options.wait)
    if table.is_running:
        await running.check(config.state_dir, request, tell, interruption)
    else:
        typer.echo("The bot is stopped. What people send meanwhile is kept for its next start.")
        await stopped.check(config, request, tell, interruption, typer.echo)
    if table.results:
        typer.echo()
        table.show()
    return table
