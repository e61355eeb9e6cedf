"""Where a reading command is, and which files its words may name."""

import glob
import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from bot.host.permissions.read_scope import ReadScope
from bot.host.system.symlinks import real

MAX_MATCHES = 1000
"""The most files that one wildcard may stand for."""
MAX_LEFT_OUT = 5000
"""The most unreadable files that one command is told to skip."""
TOO_WIDE = "This covers too many files that this turn may not read. Name the files that you need."


class Unsupported(Exception):
    """A command does more than read, for all that is known of it. The text is for the model."""


class Forbidden(Exception):
    """A command names something that the turn may not read. The text is for the model."""


class Missing(Exception):
    """A command names something that is not there, and fails as it would in a shell."""


@dataclass(frozen=True, slots=True)
class Place:
    """A folder of the workspace. Its methods block."""

    scope: ReadScope
    folder: Path = Path()
    """From the top of the workspace, like all that the methods return. A skill's path is whole."""

    def locate(self, word: str) -> Path:
        """Where a word leads, with links followed."""
        if (inside := self.scope.site.relative(self._spelled(word))) is None:
            raise Unsupported(f"{word} is outside the workspace.")
        return inside

    def readable(self, word: str) -> Path:
        inside = self._reach(word)
        if self.scope.is_skills_only and not inside.is_absolute():
            raise Unsupported(f"{word} is no part of a skill.")
        if objection := self.scope.objection(self._spelled(word)):
            raise Forbidden(objection)
        return inside

    def files(self, words: list[str]) -> list[str]:
        """The files that some words name. A wildcard stands only for the readable ones."""
        return [str(self.readable(name)) for word in words for name in self._matches(word)]

    def enter(self, word: str) -> "Place":
        if not (self.scope.site.folder / (inside := self.readable(word))).is_dir():
            raise Missing(f"{word} is not a folder.")
        return Place(self.scope, inside)

    def _reach(self, word: str) -> Path:
        return self._leads_to(word) or self.locate(word)

    def _leads_to(self, word: str) -> Path | None:
        """Where a word leads, if that is in the workspace or among the session's skills."""
        site, path = self.scope.site, self._spelled(word)
        return real(site.folder / path) if site.is_in_skills(path) else site.relative(path)

    def _matches(self, word: str) -> list[str]:
        here = self.scope.site.folder / self.folder
        if not glob.has_magic(word) or os.path.lexists(here / word):
            return [word]
        self._reach(word)
        found = [*islice(glob.iglob(word, root_dir=here), MAX_MATCHES + 1)]  # noqa: PTH207
        if len(found) > MAX_MATCHES:
            raise Unsupported(f"{word} stands for over {MAX_MATCHES:,} files. Narrow it.")
        inside = (name for name in sorted(found) if self._leads_to(name))
        return [name for name in inside if not self.scope.objection(self._spelled(name))] or [word]

    def _spelled(self, word: str) -> str:
        return str(self.folder / os.path.expanduser(word))  # noqa: PTH111


def left_out(names: list[str]) -> list[str]:
    """The pathspecs that keep git away from these files and folders."""
    if len(names) > MAX_LEFT_OUT:
        raise Forbidden(TOO_WIDE)
    return [f":(exclude,literal){name}" for name in names]
