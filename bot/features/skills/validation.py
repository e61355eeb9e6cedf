"""Reads every source as a gateway would, for `crewline check` and `crewline doctor`."""

import asyncio

from bot.base.deadlines import within
from bot.base.translations import Translator
from bot.config.model import Config
from bot.config.skills import GitSource, SkillSource
from bot.features.skills import discovery
from bot.features.skills.fetching import FetchFailed, fetch
from bot.features.skills.folder_tree import Bounds
from bot.features.skills.reading import Reading
from bot.features.skills.selection import prefix_of

DEADLINE = 20.0


async def examine(config: Config, source: SkillSource) -> tuple[Reading, dict[str, bool]]:
    """Read a source, a git source as its ref is now. Each problem says whether it loses a skill."""
    if isinstance(source, GitSource):
        try:
            reading = await within(DEADLINE, fetch(config, source))
        except (FetchFailed, TimeoutError) as error:
            why = str(error) or f"it took longer than {DEADLINE:.0f} s"
            return Reading(), {f"{source.label} cannot be fetched: {why}": True}
        prefix = prefix_of(source)
    else:
        bounds, prefix = Bounds.of(config), f"{source.path}/"
        reading = await asyncio.to_thread(discovery.read_folder, source.path, bounds, {})
    texts = ((it.text(Translator("en"), prefix), it.loses_skill) for it in reading.problems)
    return reading, {config.mask.text(text): loses_skill for text, loses_skill in texts}


async def problems_of(config: Config) -> list[str]:
    examined = await asyncio.gather(*(examine(config, it) for it in config.skill_sources))
    return [problem for _, problems in examined for problem in problems]
