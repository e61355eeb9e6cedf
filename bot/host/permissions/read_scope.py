"""Which files a turn may read: what `read:` rules leave, and for a guest much less."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from bot.host.system.git import Git
from bot.host.system.site import Site
from bot.host.system.symlinks import is_within, real
from bot.link import messages as link
from bot.link import rules

MAX_ENTRIES = 200_000
"""A folder with more below it counts as unreadable as a whole."""

_NOT_FOR_GUESTS = "A guest's turn may not read {path}."
_SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", "*.tfvars", "*.tfstate*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.kdbx", "*.ppk"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "kubeconfig", ".htpasswd"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".git-credentials", ".vault-token"),
    *(".git", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".secrets", "secrets"),
    *("credentials", "*credentials.json", "auth.json", "service*account*.json", "client_secret*"),
    *("secrets.json", "secrets.y*ml", "secrets.toml", "credentials.y*ml", "settings.local.json"),
)
SAMPLE_ENDINGS = (".example", ".sample", ".template", ".dist", ".pub")


@dataclass(frozen=True, slots=True)
class ReadScope:
    """The files that a turn may read. All its methods block, except `of`."""

    site: Site
    deny: tuple[str, ...]
    is_guest: bool = False
    private: tuple[Path, ...] = ()
    uploads: tuple[str, ...] = ()
    tracked: frozenset[str] | None = None
    """Files, and the folders that hold them. None in a plain folder."""
    is_skills_only: bool = False
    """The host answers a command only if that reads nothing but the session's skills."""

    @classmethod
    async def of(cls, start: link.Start, site: Site) -> Self:
        scope = cls(site, start.rules.deny)
        if not start.is_guest:
            return scope
        private = tuple(map(real, start.private))
        tracked = await _tracked(Git(site))
        return replace(
            scope, is_guest=True, private=private, uploads=start.uploads, tracked=tracked
        )

    @property
    def is_limited(self) -> bool:
        return self.is_guest or bool(rules.patterns(self.deny, "read"))

    def objection(self, path: str | Path) -> str | None:
        """Why the turn may not read a file, or enter a folder."""
        if rule := rules.denial(self.deny, "read", self.site.names_of(path)):
            return rules.FORBIDDEN.format(rule=f"read:{rule}")
        if self.is_guest and not self._is_for_guests(path):
            return _NOT_FOR_GUESTS.format(path=path)
        return None

    def objection_in_history(self, name: str) -> str | None:
        """Why the turn may not see what a file once held. It may since have become a link."""
        parts = Path(name).parts
        is_tracked = not parts or name in (self.tracked or ())
        if ".." in parts:
            return f"{name} is outside the workspace."
        if self.is_guest and (any(map(_is_secret, parts)) or not is_tracked):
            return _NOT_FOR_GUESTS.format(path=name)
        return self.objection(name)

    def is_private(self, path: Path) -> bool:
        """Whether a path is the bot's own. A session's checkout is not, though it lies there."""
        top = real(self.site.folder)
        is_inside = (found := real(path)).is_relative_to(top)
        return is_within(found, (p for p in self.private if not (is_inside and p in top.parents)))

    def unreadable(self, folder: Path) -> list[Path]:
        """The files and whole folders under this one that the turn may not read."""
        found = []
        for number, (path, is_unreadable) in enumerate(self._walk(folder)):
            if number == MAX_ENTRIES:
                return [folder]
            if is_unreadable:
                found.append(path)
        return found

    def _walk(self, folder: Path) -> Iterator[tuple[Path, bool]]:
        for top, folders, files in os.walk(folder):
            paths = {name: Path(top, name) for name in (*folders, *files)}
            barred = {name for name, path in paths.items() if self.objection(path)}
            folders[:] = (name for name in folders if name not in barred and name != ".git")
            yield from ((path, name in barred) for name, path in paths.items())

    def _is_for_guests(self, path: str | Path) -> bool:
        if self.site.is_in_skills(path):
            return not _is_secret(Path(path).name)
        inside = self.site.relative(str(path))
        if inside is None or self.is_private(self.site.folder / inside):
            return False
        if not inside.parts:
            return True
        if inside.parts[0] == link.UPLOADS:
            return len(inside.parts) == 1 or inside.parts[1] in self.uploads
        if any(map(_is_secret, inside.parts)):
            return False
        return self.tracked is None or str(inside) in self.tracked


def _is_secret(name: str) -> bool:
    name = name.casefold()
    return not name.endswith(SAMPLE_ENDINGS) and any(fnmatchcase(name, p) for p in _SECRET_NAMES)


async def _tracked(git: Git) -> frozenset[str] | None:
    """The files that git tracks, and their folders. An unreadable repository has none."""
    if not (git.folder / ".git").exists():
        is_in_repository = await git.ask("rev-parse", "--show-prefix") is not None
        if not is_in_repository or await git.ask("check-ignore", str(git.folder)):
            return None
    listed = await git.ask("ls-files", "-z", "--recurse-submodules") or ""
    files = [Path(name) for name in listed.split("\0")[:-1]]
    return frozenset(str(path) for file in files for path in (file, *file.parents))
