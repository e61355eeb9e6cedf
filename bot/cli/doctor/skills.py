"""Checks that each source of skills can be read, and names the skills that are broken."""

from collections.abc import AsyncIterator

from bot.cli.doctor.findings import Finding
from bot.config.model import Config
from bot.config.skills import SkillSource
from bot.features.skills.validation import examine


async def check(config: Config, source: SkillSource) -> AsyncIterator[Finding]:
    reading, problems = await examine(config, source)
    if reading.skills:
        yield Finding("ok", f"{source.label}: {', '.join(it.name for it in reading.skills)}")
    for problem, loses_skill in problems.items():
        yield Finding("fail" if loses_skill else "warn", problem)
