"""Folders that confined agents have worked in directly, and the settings that they may have left.

Git and the agents run what a folder's settings name, unasked. So the settings that such a folder
had are read-only in the sandbox, and nothing outside it loads those that have appeared since.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

from bot.host.system import nested_repositories
from bot.host.system.symlinks import real

SETTINGS = {
    *(".git", ".agents", ".claude", ".codex", ".gemini", ".kimi-code", ".opencode"),
    *(".mcp.json", "opencode.json", "opencode.jsonc"),
}
"""The names in a folder whose contents say what may run there later."""
MAX_READ_ONLY = 200
_BARE_REPOSITORY = "HEAD"
_LEADS_TO = " -> "
"""No mount keeps a link from being replaced, so one is trusted only with its present target."""


@dataclass(frozen=True, slots=True)
class Exposure:
    state_dir: Path
    folder: Path
    """With links followed."""

    @property
    def mark(self) -> Path:
        """A file with a line for the folder, and one for each trusted setting or repository."""
        return self.state_dir / "exposed" / hashlib.sha256(bytes(self.folder)).hexdigest()[:24]

    def begin(self) -> None:
        """Note that a confined agent gets the folder, and what it may only read there. Blocks."""
        known = self._trusted() if self.mark.exists() else self._first_settings()
        # What the owner has removed, the agent could make anew.
        present = self._settings()
        names = [name for name in known if name in present or os.path.lexists(self.folder / name)]
        found = [name for name in nested_repositories.find(self.folder) if name not in names]
        names = [*names, *found][:MAX_READ_ONLY]
        if names != known or not self.mark.exists():
            self.mark.parent.mkdir(exist_ok=True)
            with NamedTemporaryFile("w", dir=self.state_dir, delete=False) as draft:
                draft.writelines(f"{line}\n" for line in (self.folder, *names))
            Path(draft.name).replace(self.mark)

    def read_only(self) -> list[Path]:
        trusted = self._trusted() if self.mark.exists() else []
        paths = (self.folder / name.rpartition(_LEADS_TO)[2] for name in trusted)
        return [path for path in paths if self.folder in real(path).parents]

    def taints_repository(self) -> bool:
        """Whether a confined agent may have written the folder's `.git`, or could now."""
        return self.mark.exists() and ".git" not in self._trusted()

    def untrusted(self) -> list[str]:
        """The settings that a confined agent may have written."""
        return sorted({*self._settings()} - {*self._trusted()}) if self.mark.exists() else []

    def _trusted(self) -> list[str]:
        return self.mark.read_text().splitlines()[1:]

    def _first_settings(self) -> list[str]:
        can_guard_git = is_guardable(self.folder / ".git")
        return [name for name in self._settings() if name != ".git" or can_guard_git]

    def _settings(self) -> list[str]:
        names = *sorted(SETTINGS), _BARE_REPOSITORY
        present = (path for name in names if (path := self.folder / name).exists())
        return [f"{it.name}{_LEADS_TO}{real(it)}" if it.is_symlink() else it.name for it in present]


def is_guardable(repository: Path) -> bool:
    """Whether a read-only mount protects a `.git`. A link or a file only points elsewhere."""
    return repository.is_dir() and not repository.is_symlink()


def exposed_folders(state_dir: Path) -> list[Path]:
    marks = (state_dir / "exposed").glob("*")
    return [Path(mark.read_text().partition("\n")[0]) for mark in marks]
