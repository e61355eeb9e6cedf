"""The commands that check an installation: `check`, `schema` and `doctor`."""

import json
from collections import Counter
from collections.abc import Sequence

import typer

from bot.cli.doctor.findings import Finding, Level
from bot.cli.options import ConfigOption

_COLOURS: dict[Level, str | None] = {"ok": "green", "note": None, "warn": "yellow", "fail": "red"}
_INDENT = "\n" + " " * 8


def check(config: ConfigOption = None) -> None:
    """Validate bot.yaml, and load its plugins. Exits 0 if it is right, and 2 if not."""
    from bot.cli import configuration

    if (found := configuration.read(config)).plugins:
        import asyncio

        from bot.features.plugins.validation import try_loading

        if problems := asyncio.run(try_loading(found)):
            configuration.fail("\n".join(problems), status=2)
    typer.echo(f"{found.path} is valid.")


def schema() -> None:
    """Print bot.yaml's JSON Schema, for an editor."""
    from bot.config.schema import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))


def doctor(config: ConfigOption = None) -> None:
    """Check credentials, agents, git, the sandbox and storage. Exits 1 if something fails."""
    import asyncio

    from bot.cli import configuration
    from bot.cli.doctor.runner import run_checks

    levels = Counter[Level]()

    def show(topic: str, findings: Sequence[Finding]) -> None:
        typer.secho(topic, bold=True)
        for finding in findings:
            levels[finding.level] += 1
            label = typer.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
            text = f"{finding.text}\nFix: {finding.fix}" if finding.fix else finding.text
            typer.echo(f"  {label}  {_INDENT.join(text.splitlines())}")

    asyncio.run(run_checks(configuration.read(config, warn=False), show))
    typer.echo(f"\nFailures: {levels['fail']}. Warnings: {levels['warn']}.")
    raise typer.Exit(1 if levels["fail"] else 0)
