"""Which sources apply where, and whose skill is used when two have one name."""

from collections.abc import Iterable, Mapping

from bot.config.model import Config
from bot.config.skills import GitSource, SkillSource
from bot.features.skills.reading import Reading
from bot.link.skills import Skill


def sources_for(config: Config, bot: str, workspace: str | None) -> list[SkillSource]:
    """The sources that apply, strongest first: the workspace's, the bot's, and then everyone's."""
    holders = config.workspaces.get(workspace or ""), config.all_bots.get(bot), config
    return [*dict.fromkeys(source for holder in holders if holder for source in holder.skills)]


def winners(
    sources: Iterable[SkillSource], readings: Mapping[SkillSource, Reading]
) -> dict[str, tuple[Skill, SkillSource]]:
    """By name, the first skill that has it."""
    found: dict[str, tuple[Skill, SkillSource]] = {}
    for source in sources:
        for skill in readings.get(source, Reading()).skills:
            found.setdefault(skill.name, (skill, source))
    return found


def prefix_of(source: SkillSource) -> str:
    """What stands before the path of one of a source's files."""
    if isinstance(source, GitSource):
        return f"{source.label}/" if source.path else f"{source.label}:"
    return f"{source.label.rstrip('/')}/"
