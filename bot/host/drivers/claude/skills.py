"""Keeps a skill or a command that Claude Code expands by itself within the turn's mode."""

from dataclasses import dataclass

from bot.host.drivers.base import Turn
from bot.host.drivers.claude import COMMAND_FOLDERS, OWN_COMMANDS
from bot.host.reading.gate import is_confined
from bot.host.slash_commands.expansion import given_to_session, known_to_agent
from bot.host.system.skill_set import NAME

_HAS_HOOKS = "This skill's hooks cannot run here. Read {path}, and follow its instructions."
_NOT_RUN = "This skill's inline commands are not run here. Run those that you need:\n{commands}"


@dataclass(frozen=True, slots=True)
class Review:
    may_grant: bool
    """It may have `allowed-tools`, after which Claude would use those tools without asking."""
    objection: str = ""
    advice: str = ""


def file_of(turn: Turn, name: str) -> str | None:
    """The SKILL.md of one of the session's skills, which Claude calls `crewline:NAME`."""
    plugin, _, own_name = name.partition(":")
    return turn.site.skill_file(own_name) if plugin == NAME else None


async def full_name(turn: Turn, name: str) -> str:
    """The name of the skill that is meant. One of the session's may lack its prefix."""
    name = name.strip().removeprefix("/")
    if not turn.site.skill_file(name):
        return name
    has_namesake = not is_confined(turn.start) and await known_to_agent(turn, COMMAND_FOLDERS, name)
    return name if has_namesake else f"{NAME}:{name}"


async def review(turn: Turn, name: str) -> Review:
    name = name.strip().removeprefix("/")
    found = await known_to_agent(turn, COMMAND_FOLDERS, name)
    if file_of(turn, name):
        found = await given_to_session(turn, name.partition(":")[2]) + found
    if not found:
        return Review(may_grant=name not in OWN_COMMANDS)
    hooked = (site.folder / it.path for site, it in found if "hooks" in it.fields)
    path, commands = next(hooked, None), "\n".join(found[0][1].shell_commands)
    return Review(
        may_grant=any(template.may_grant for _, template in found),
        objection=_HAS_HOOKS.format(path=path) if path else "",
        advice=commands and _NOT_RUN.format(commands=commands),
    )
