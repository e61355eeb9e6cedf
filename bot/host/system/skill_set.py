"""A session's skills, as they lie on this host's disk."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.host.system.symlinks import real

NAME = "crewline"
"""The name of each set's `root`. Claude Code puts it before the names of the skills."""

_PREFACE = (
    "The team has given you these skills, which replace any earlier version of them. "
    "When a task matches one, load it or read {folder}/NAME/SKILL.md, and follow it."
)


@dataclass(frozen=True, slots=True)
class SkillSet:
    """Other skills make another set, and sessions with the same skills share one."""

    root: Path
    """The real path of all that agents may read. It holds `skills/NAME/SKILL.md`."""
    descriptions: Mapping[str, str] = field(default_factory=dict, compare=False)
    """By the skill's name. It is empty for a skill that the model is not to choose by itself."""

    @property
    def folder(self) -> Path:
        return self.root / "skills"

    def file_of(self, name: object) -> Path | None:
        """The SKILL.md of the skill with this name, if it is in the set."""
        is_here = isinstance(name, str) and name in self.descriptions
        return self.folder / str(name) / "SKILL.md" if is_here else None

    def listing(self) -> str:
        """The skills, for the instructions of an agent that does not list them by itself."""
        lines = (f"- {name}: {about}" for name, about in self.descriptions.items() if about)
        return "\n".join((_PREFACE.format(folder=self.folder), *lines))

    def holds(self, path: Path) -> bool:
        """Whether a path leads into the set, links followed."""
        return real(path).is_relative_to(self.root)

    def home_for(self, *key: object) -> Path:
        """Where a driver may build a home that gives its agent this set. It goes with the set."""
        name = hashlib.sha256(os.fsencode(repr(key))).hexdigest()[:16]
        return self.root.with_name("homes") / name
