"""The commands that check an installation: `check`, `schema` and `doctor`."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.doctor import findings
from bot.cli.doctor.findings import Finding, Level
from bot.cli.options import ConfigOption

if TYPE_CHECKING:
    from bot.config.model import Config

WAIT = 90


def _live(text: str, **limits: Any) -> Any:
    return typer.Option(help=text, rich_help_panel="With --live", **limits)


def check(config: ConfigOption = None) -> None:
    """Validate bot.yaml, and load its plugins and skills. Exits 0 if it is right, and 2 if not."""
    from bot.cli import configuration

    if (found := configuration.read(config)).plugins:
        import asyncio

        from bot.features.plugins.validation import try_loading

        if problems := asyncio.run(try_loading(found)):
            configuration.fail("\n".join(problems), status=2)
    if found.skill_sources:
        _warn_of_skills(found)
    typer.echo(f"{found.path} is valid.")


def _warn_of_skills(config: "Config") -> None:
    """A broken skill does not make bot.yaml wrong, since the bot runs with the rest."""
    import asyncio

    from bot.cli import configuration
    from bot.features.skills.validation import problems_of

    for problem in asyncio.run(problems_of(config)):
        configuration.print_warning(problem)


def schema() -> None:
    """Print bot.yaml's JSON Schema, for an editor."""
    from bot.config.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


def doctor(
    config: ConfigOption = None,
    live: Annotated[
        bool, typer.Option("--live", help="Try each call in a real chat, and then clean up.")
    ] = False,
    bot: Annotated[str | None, _live("The bot to try. Default: each in turn.")] = None,
    chat: Annotated[str | None, _live("A chat's id. Default: an owner's direct messages.")] = None,
    owner: Annotated[str | None, _live("The owner to write to. Default: the first.")] = None,
    wait: Annotated[
        int | None,
        _live(
            f"Seconds for the click and the reply. Default: {WAIT}. With 0, nobody is asked.",
            min=0,
            max=600,
        ),
    ] = None,
    report: Annotated[Path | None, _live("Save a report without content or secrets here.")] = None,
) -> None:
    """Check credentials, agents, git, the sandbox and storage. Exits 1 if something fails."""
    from bot.cli import configuration

    if not live and any(option is not None for option in (bot, chat, owner, wait, report)):
        configuration.fail("--bot, --chat, --owner, --wait and --report need --live.", status=2)
    found = configuration.read(config, warn=False)
    if not live:
        raise typer.Exit(_examine(found))
    from bot.cli.doctor.live.command import Options, check_live

    wait = WAIT if wait is None else wait
    options = Options(bot=bot, chat=chat, owner=owner, wait=wait, report=report)
    raise typer.Exit(check_live(found, options))


def _examine(config: "Config") -> int:
    import asyncio

    from bot.cli.doctor.runner import run_checks

    levels = Counter[Level]()

    def show(topic: str, found: Sequence[Finding]) -> None:
        levels.update(finding.level for finding in found)
        findings.show(topic, found)

    asyncio.run(run_checks(config, show))
    typer.echo(f"\nFailures: {levels['fail']}. Warnings: {levels['warn']}.")
    return 1 if levels["fail"] else 0
