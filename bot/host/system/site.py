"""Where a session's programs run."""

import os
import shlex
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from bot.host.system.git_overlay import GitOverlay
from bot.host.system.processes import Process
from bot.host.system.quotas import Quota
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.skill_set import SkillSet
from bot.host.system.symlinks import open_in, opened_folder, real
from bot.link.messages import Failed

CONFINED = "confined"
"""The suffix of a file beside a checkout in which nothing may run without a sandbox."""


@dataclass(frozen=True, slots=True)
class Site:
    folder: Path
    records: Path
    """The path that its processes' records are named after, which says whose they are."""
    sandbox: Bubblewrap | None = None
    checkout: Path | None = None
    """The session's own checkout, if the folder lies below its top, and so could become a link."""
    git_overlay: GitOverlay | None = None
    skills: SkillSet | None = None
    """Its programs can read these, in a sandbox too."""

    @property
    def top(self) -> Path:
        return self.checkout or self.folder

    @property
    def subfolder(self) -> Path:
        return self.folder.relative_to(self.top)

    def top_above(self, workspace: str) -> Path:
        """The real top of the repository that has this workspace, and that the checkout is of."""
        return Path(*real(workspace).parts[: -len(self.subfolder.parts) or None])

    def at_top(self) -> Self:
        return replace(self, folder=self.top, checkout=None)

    @property
    def quota(self) -> Quota | None:
        return self.sandbox.quota if self.sandbox else None

    def under(self, quota: Quota | None) -> Self:
        """The same site, with limits on its programs if it is confined."""
        return replace(self, sandbox=self.sandbox and replace(self.sandbox, quota=quota))

    def with_skills(self, skills: SkillSet | None) -> Self:
        return replace(self, skills=skills)

    def is_in_skills(self, path: str | Path) -> bool:
        return bool(self.skills and self.skills.holds(self.folder / path))

    def skill_file(self, name: object) -> str | None:
        """The path of the SKILL.md of one of its skills."""
        file = self.skills.file_of(name) if self.skills else None
        return str(file) if file else None

    async def start(self, argv: Sequence[str], env: Mapping[str, str]) -> Process:
        # A request may have begun before its session moved into the sandbox.
        if not self.sandbox and os.path.lexists(f"{self.top}.{CONFINED}"):  # noqa: ASYNC240
            raise Failed("sandbox_failed", "just_moved")
        if overlay := self.git_overlay:
            env = overlay.added_to(env)
        if self.sandbox:
            provided = *self.sandbox.provided, *([self.skills.root] if self.skills else ())
            sandbox = replace(
                self.sandbox, checkout=self.checkout, git_overlay=overlay, provided=provided
            )
            return await sandbox.start(argv, cwd=self.folder, env=env, records=self.records)
        if overlay:
            search = env.get("PATH") or os.environ.get("PATH", os.defpath)
            env = {**env, "PATH": f"{overlay.programs}:{search}"}
        return await Process.start(argv, cwd=self.folder, env=env, records=self.records)

    def relative(self, path: str) -> Path | None:
        """Where a path leads inside the folder, links followed, or None if it leads outside."""
        found, top = real(self.folder / path), real(self.top) / self.subfolder
        is_hidden = self.sandbox and self.sandbox.hides(found, inside=top)
        return found.relative_to(top) if found.is_relative_to(top) and not is_hidden else None

    def shown(self, path: str) -> str:
        """A path as people are shown it: from the top of the folder, if it leads inside."""
        return str(self.relative(path) or path)

    def with_folder(self, command: str, folder: str | None) -> str:
        """Add its folder to a command, so that no rule covers the same words in another one."""
        shown = self.shown(folder) if folder else "."
        return command if shown == "." else f"cd {shlex.quote(shown)} && {command}"

    def names_of(self, path: str | Path) -> list[str]:
        """A path as it is written, then with links followed. Each from the top, if it is inside."""
        written, inside = Path(os.path.normpath(self.folder / path)), self.relative(str(path))
        is_below = written.is_relative_to(self.folder)
        first = written.relative_to(self.folder) if is_below else written
        return [str(first), str(inside or real(self.folder / path))]

    def read(self, path: str, *, limit: int) -> bytes:
        """Read a regular file that must lie inside the folder. Blocks, and raises `OSError`."""
        if (inside := self.relative(path)) is None:
            raise PermissionError(f"{path} is outside the workspace")
        if not (self.folder / inside).is_file():
            raise FileNotFoundError(f"{path} is not a file")
        # The agent may be running, and may have changed what was just checked.
        with (
            opened_folder(self.top, self.subfolder / inside.parent) as folder,
            open(inside.name, "rb", opener=partial(open_in, folder)) as file,
        ):
            data = file.read(limit + 1) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else b""
        if len(data) > limit:
            raise OSError(f"{path} is over the limit of {limit:,} bytes")
        return data
