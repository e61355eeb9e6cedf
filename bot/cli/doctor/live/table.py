"""One bot's results, and how the terminal shows them."""

from dataclasses import dataclass, field
from typing import get_args

import typer

from bot.cli.doctor.findings import Finding
from bot.features.live_check.messages import Outcome, Result, Step
from connectors.guide import EventKind, Guide

_COLOURS: dict[Outcome, str | None] = {"ok": "green", "fail": "red", "n/a": None, "skip": "yellow"}
_INDENT = "\n" + " " * 18
_OF_ANY_PLATFORM = (
    "Check that the platform sends these events to the bot.\n"
    "If it sends them to the bot's HTTP server, start the bot first."
)
_RIVAL = "Also check that no other program is connected as the same app."


@dataclass(slots=True, kw_only=True)
class Table:
    platform: str
    guide: Guide | None
    is_direct: bool
    is_running: bool
    findings: list[Finding] = field(default_factory=list)
    """What the ordinary doctor says of this bot."""
    results: dict[Step, Result] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return len(self.results) == len(get_args(Step))

    @property
    def rows(self) -> list[Result]:
        missing = "The check ended before this step."
        return [self.results.get(step) or Result(step, "skip", missing) for step in get_args(Step)]

    def show(self) -> None:
        for row in self.rows:
            label = typer.style(f"{row.outcome:4}", fg=_COLOURS[row.outcome])
            text = f"{row.detail}\nFix: {self._fix(row)}" if row.error == "NoEvent" else row.detail
            typer.echo(f"  {label}  {row.step:8}  {_INDENT.join(text.splitlines())}".rstrip())

    def _fix(self, row: Result) -> str:
        reply: EventKind = "direct_message" if self.is_direct else "group_message"
        fixes = self.guide.event_fixes if self.guide else {}
        return f"{fixes.get('click' if row.step == 'click' else reply, _OF_ANY_PLATFORM)}\n{_RIVAL}"
