"""What a reviewer finds and a builder answers."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from bot.base.translations import Translator, code, one_line
from bot.sessions import context
from connectors.markdown import literal
from connectors.model import Quoted

MAX_FINDINGS = 30

WORD = Meta(extra_json_schema={"type": "string"})
"""Gives a choice of words a type, which its JSON schema would otherwise lack."""
Prose = Annotated[str, Meta(min_length=1, max_length=1500)]


class Finding(Struct, frozen=True, forbid_unknown_fields=True):
    severity: Annotated[Literal["blocker", "major", "minor"], WORD]
    text: Prose
    file: Annotated[str, Meta(max_length=300)] = ""
    line: Annotated[int, Meta(ge=0, le=10**9, description="0 for the whole file")] = 0

    @property
    def where(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file


class Verdict(Struct, kw_only=True):
    commit: str
    approves: bool
    summary: str
    findings: tuple[Finding, ...]
    answers: dict[int, tuple[Literal["fixed", "declined"], str]] = {}
    """The builder's answers by the finding's number, from 1."""

    @property
    def unanswered(self) -> list[int]:
        return [n for n in range(1, len(self.findings) + 1) if n not in self.answers]

    def for_people(self, i18n: Translator) -> str:
        lines = []
        for number, finding in enumerate(self.findings, 1):
            severity = i18n.plain(f"severity.{finding.severity}")
            parts = [
                f"{number}. **{severity}**",
                finding.file and code(finding.where),
                _line(finding.text),
            ]
            if answer := self.answers.get(number):
                parts.append(i18n.markdown(f"review.{answer[0]}", note=one_line(answer[1], 1500)))
            lines.append(" ".join(filter(None, parts)))
        return "\n\n".join(filter(None, (_line(self.summary), "\n".join(lines))))

    def for_agent(self, what: str) -> str:
        said = [Quoted(author="reviewer", text=self.summary)]
        for number, finding in enumerate(self.findings, 1):
            text = f"Finding {number} ({finding.severity}) {finding.where}: {finding.text}"
            said.append(Quoted(author="reviewer", text=text))
            if answer := self.answers.get(number):
                said.append(Quoted(author="builder", text=f"{answer[0]}: {answer[1]}"))
        return context.material(what, said)


def _line(text: str) -> str:
    return literal(" ".join(text.split()))
