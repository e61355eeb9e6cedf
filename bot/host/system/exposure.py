"""Folders that confined agents have worked in directly, and the settings that they may have left.

Git and the agents run what a folder's settings name, unasked. So the settings that such a folder
had are read-only in the sandbox, and nothing outside it loads those that have appeared since.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

SETTINGS = {
    *(".git", ".agents", ".claude", ".codex", ".gemini", ".kimi-code", ".opencode"),
    *(".mcp.json", "opencode.json", "opencode.jsonc"),
}
"""The names in a folder whose contents say what may run there later."""
_BARE_REPOSITORY = "HEAD"


@dataclass(frozen=True, slots=True)
class Exposure:
    state_dir: Path
    folder: Path
    """With links followed."""

    @property
    def mark(self) -> Path:
        """A file with the folder's path, and then its trusted settings, a line each."""
        return self.state_dir / "exposed" / hashlib.sha256(bytes(self.folder)).hexdigest()[:24]

    def begin(self) -> list[Path]:
        """Note that a confined agent gets the folder. Returns what it may only read there."""
        if not self.mark.exists():
            self.mark.parent.mkdir(exist_ok=True)
            self.mark.write_text("".join(f"{line}\n" for line in (self.folder, *self._settings())))
        return [self.folder / name for name in self._trusted()]

    def untrusted(self) -> list[str]:
        """The settings that a confined agent may have written."""
        return sorted({*self._settings()} - {*self._trusted()}) if self.mark.exists() else []

    def _trusted(self) -> list[str]:
        return self.mark.read_text().splitlines()[1:]

    def _settings(self) -> list[str]:
        names = *sorted(SETTINGS), _BARE_REPOSITORY
        return [name for name in names if os.path.lexists(self.folder / name)]


def exposed_folders(state_dir: Path) -> list[Path]:
    marks = (state_dir / "exposed").glob("*")
    return [Path(mark.read_text().partition("\n")[0]) for mark in marks]
