"""Where a repository keeps an agent's slash commands and skills, as its driver declares it."""

from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class CommandFolder:
    """A folder in which a repository keeps an agent's commands, or its skills."""

    path: PurePosixPath
    holds_skills: bool = False
    """Each is a folder with a SKILL.md."""
    suffix: str = ".md"
    depth: int = 1
    """How many folders down a skill may be."""
    is_literal: bool = False
    """The agent takes their text as it is, with no blanks, inline shell or `allowed-tools`."""
    sets_model: bool = False
    """The fields `model` and `effort` in their headers are meant for this agent."""
    first_argument: int = 0
    """The number by which a command means its first argument, as in `$0`."""


def skills_in(*folders: str, **how: Any) -> tuple[CommandFolder, ...]:
    paths = (PurePosixPath(folder, "skills") for folder in folders)
    return tuple(CommandFolder(path=path, holds_skills=True, **how) for path in paths)
