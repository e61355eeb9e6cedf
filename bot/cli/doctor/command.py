"""`crewline doctor`."""

from collections import Counter
from collections.abc import Sequence

import typer

from bot.cli.doctor.findings import Finding, Level
from bot.cli.options import ConfigOption

app = typer.Typer()

_COLOURS: dict[Level, str | None] = {"ok": "green", "note": None, "warn": "yellow", "fail": "red"}
_INDENT = "\n" + " " * 8


@app.command()
def doctor(config: ConfigOption = None) -> None:
    """Check credentials, agents, git, the sandbox and storage. Exits 1 if something fails."""
    import asyncio

    from bot.cli import configuration
    from bot.cli.doctor.examination import examine

    levels = Counter[Level]()

    def show(topic: str, findings: Sequence[Finding]) -> None:
        typer.secho(topic, bold=True)
        for finding in findings:
            levels[finding.level] += 1
            label = typer.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
            text = f"{finding.text}\nFix: {finding.fix}" if finding.fix else finding.text
            typer.echo(f"  {label}  {_INDENT.join(text.splitlines())}")

    asyncio.run(examine(configuration.read(config, warn=False), show))
    typer.echo(f"\nFailures: {levels['fail']}. Warnings: {levels['warn']}.")
    raise typer.Exit(1 if levels["fail"] else 0)
