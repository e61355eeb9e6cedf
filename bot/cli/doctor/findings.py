"""What a check has to say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import typer

Level = Literal["ok", "note", "warn", "fail"]
"""A note is something that is not wrong, or that cannot be told."""

_COLOURS: dict[Level, str | None] = {"ok": "green", "note": None, "warn": "yellow", "fail": "red"}
_INDENT = "\n" + " " * 8


@dataclass(frozen=True, slots=True)
class Finding:
    level: Level
    text: str
    fix: str = ""


def show(topic: str, findings: Sequence[Finding]) -> None:
    typer.secho(topic, bold=True)
    for finding in findings:
        label = typer.style(f"{finding.level:4}", fg=_COLOURS[finding.level])
        text = f"{finding.text}\nFix: {finding.fix}" if finding.fix else finding.text
        typer.echo(f"  {label}  {_INDENT.join(text.splitlines())}")
