"""Folders that confined agents have worked in directly, and the settings that they may have left.

Git and the agents run what a folder's settings name, unasked. So the settings and repositories that
such a folder had are read-only in the sandbox, and nothing outside it loads those that have
appeared since. No mount keeps a link from being replaced, and a mount is lost if the user replaces
what it covers. So a link is trusted only with its target, and anything else only as the same one.
"""

import contextlib
import hashlib
import os
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self
from urllib.parse import quote, unquote

from bot.host.system import nested_repositories
from bot.host.system.symlinks import real

SETTINGS = {
    *(".git", ".agents", ".claude", ".codex", ".gemini", ".kimi-code", ".opencode"),
    *(".mcp.json", "opencode.json", "opencode.jsonc"),
}
"""The names in a folder whose contents say what may run there later."""
MAX_READ_ONLY = 200
_BARE_REPOSITORY = "HEAD"
_UNKNOWN = "?"
"""The identity of a repository that came later. It is read-only, but may have been written."""


@dataclass(frozen=True, slots=True)
class _Entry:
    """A setting or a repository."""

    name: str
    target: str = ""
    """Where it leads, if it is a link or a file that names a repository."""
    identity: str = ""

    @classmethod
    def parse(cls, line: str) -> Self:
        return cls(*(unquote(field, errors="surrogateescape") for field in line.split("\t")))

    @property
    def line(self) -> str:
        return "\t".join(quote(os.fsencode(it)) for it in (self.name, self.target, self.identity))

    def __str__(self) -> str:
        return f"{self.name} -> {self.target}" if self.target else self.name


@dataclass(frozen=True, slots=True)
class Exposure:
    state_dir: Path
    folder: Path
    """With links followed."""

    @property
    def mark(self) -> Path:
        """A file with a line for the folder, and one for each read-only setting or repository."""
        return self.state_dir / "exposed" / hashlib.sha256(bytes(self.folder)).hexdigest()[:24]

    @property
    def remedy(self) -> str:
        """The command with which the user trusts all that is in the folder."""
        return f"rm {shlex.quote(str(self.mark))}"

    def begin(self) -> None:
        """Note that a confined agent gets the folder, and what it may only read there. Blocks."""
        known, is_first = self._known(), not self.mark.exists()
        # What the owner has removed, the agent could make anew.
        entries = [it for it in known if os.path.lexists(self.folder / it.name)]
        entries += self._settings() if is_first else ()
        for found in map(self._repository, nested_repositories.find(self.folder)):
            is_theirs = nested_repositories.is_made_inside(self.folder / found.name)
            if is_first and (not is_theirs or self._can_run_programs(found)):
                entries.append(found)
            elif not (is_theirs or found in known):
                entries.append(replace(found, identity=_UNKNOWN))
        entries = [*dict.fromkeys(entries)][:MAX_READ_ONLY]
        if is_first or entries != known:
            self.mark.parent.mkdir(exist_ok=True)
            with NamedTemporaryFile("w", dir=self.state_dir, delete=False) as draft:
                draft.writelines(f"{it}\n" for it in (self.folder, *(it.line for it in entries)))
            Path(draft.name).replace(self.mark)

    def copy_to(self, folder: Path) -> None:
        """Note the same of the folder under a new path, unless that has a note already."""
        if not (mark := replace(self, folder=folder).mark).exists():
            mark.write_text("".join(f"{it}\n" for it in (folder, *(e.line for e in self._known()))))

    def read_only(self) -> list[Path]:
        paths = {self.folder / name for it in self._known() for name in (it.name, it.target)}
        inside = (path for path in paths if self.folder in path.parents)
        return sorted(path for path in inside if not path.name.endswith(":rw"))

    def taints_repository(self) -> bool:
        """Whether a confined agent may have written the folder's `.git`, or could now."""
        if not self.mark.exists():
            return False
        return (self.folder / ".git").is_symlink() or self._repository(".git") not in self._known()

    def untrusted_settings(self) -> list[str]:
        """The settings that a confined agent may have written."""
        found = {*self._settings()} - {*self._known()} if self.mark.exists() else ()
        return sorted(map(str, found))

    def untrusted_repositories(self, within: Path) -> list[Path]:
        """The nested ones that are also in another folder, and that it `distrusts`. Blocks."""
        if not (within.is_relative_to(self.folder) or self.folder.is_relative_to(within)):
            return []
        paths = (self.folder / name for name in nested_repositories.find(self.folder))
        return [path for path in paths if path.is_relative_to(within) and self.distrusts(path)]

    def distrusts(self, repository: Path) -> bool:
        """Whether a confined agent may have put a program into a nested repository."""
        if not (self.mark.exists() and repository.exists()):
            return False
        found = self._repository(str(repository.relative_to(self.folder)))
        return self._can_run_programs(found) and found not in self._known()

    def _known(self) -> list[_Entry]:
        with contextlib.suppress(FileNotFoundError):
            return [*map(_Entry.parse, self.mark.read_text().splitlines()[1:])]
        return []

    def _settings(self) -> list[_Entry]:
        names = *sorted(SETTINGS), _BARE_REPOSITORY
        return [self._setting(name) for name in names if (self.folder / name).exists()]

    def _setting(self, name: str) -> _Entry:
        if name == ".git":
            return self._repository(name)
        target = real(path := self.folder / name)
        # A folder's time changes with each file that the user's own agent saves in it.
        same = str(target.stat().st_ino) if target.is_dir() else identity(target)
        return _Entry(name, str(target) if path.is_symlink() else "", same)

    def _repository(self, name: str) -> _Entry:
        target = nested_repositories.git_dir(path := self.folder / name)
        return _Entry(name, "" if target == path else str(target), identity(target))

    def _can_run_programs(self, repository: _Entry) -> bool:
        git_dir = self.folder / (repository.target or repository.name)
        return nested_repositories.can_run_programs(git_dir)


def identity(path: Path) -> str:
    """A text that changes when a file or a folder is replaced, but not as git is used.

    An inode's number is soon used again, so it goes with a time that no program can set.
    """
    number = changed_at = 0
    with contextlib.suppress(OSError):
        number = path.lstat().st_ino
        witness = path / "description" if (path / "HEAD").exists() else path
        changed_at = witness.lstat().st_ctime_ns
    return f"{number}.{changed_at}"


def exposed_folders(state_dir: Path) -> list[Path]:
    marks = (state_dir / "exposed").glob("*")
    return [Path(mark.read_text().partition("\n")[0]) for mark in marks]
