"""Keeps skills in the host's state. It all blocks, and one caller at a time may use a store.

`received` has each skill as it came, under its digest. `sessions` lists the digests of each
session's latest turn, and `sets` has a folder for each such list, with the files that agents read.
"""

import contextlib
import hashlib
import os
import secrets
import shutil
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from bot.base.codec import decode, encode
from bot.host.skills import contents
from bot.host.system.skill_set import NAME, SkillSet
from bot.host.system.symlinks import real
from bot.link.skills import Skill

GRACE = 7 * 86400
"""Seconds for which a set outlasts its last turn, since a job of that turn may still run."""

_Stamps = dict[Path, tuple[int, int] | None]


class Lacking(Exception):
    """The store does not have these skills."""

    def __init__(self, digests: Iterable[str]) -> None:
        self.digests = tuple(digests)


class SkillStore:
    def __init__(self, folder: Path) -> None:
        self._received = folder / "received"
        self._sessions = folder / "sessions"
        self._sets = folder / "sets"
        self._checked: dict[str, tuple[SkillSet, _Stamps]] = {}
        """The sets that were found whole, with the state that their files had then."""

    def keep(self, skill: Skill) -> None:
        _write(self._received / skill.digest(), encode(skill))

    def open(self, session: str, digests: Sequence[str]) -> SkillSet:
        """Lay out a session's skills, and put back any file that has been changed since.

        Raises `Lacking`, `OSError`, or `ValueError` for a skill that cannot be written safely.
        """
        if not all(map(str.isalnum, digests)):
            raise ValueError("a skill is not named by its digest")
        _write(self._sessions / session, " ".join(digests).encode())
        name = _name_of(digests)
        found, stamps = self._checked.get(name, (None, {}))
        if not found or stamps != _stamps(stamps):
            found, stamps = self._checked[name] = self._lay_out(name, digests)
        os.utime(self._sets / name)
        return found

    def reopen(self, session: str) -> SkillSet | None:
        """The skills of a session's latest turn, if they are still here."""
        with contextlib.suppress(OSError, ValueError, Lacking):
            return self.open(session, (self._sessions / session).read_text().split())
        return None

    def forget(self, session: str) -> None:
        (self._sessions / session).unlink(missing_ok=True)

    def sweep(self, unused_after: float) -> None:
        """Delete replaced skills, and those of sessions that had no turn in this many seconds."""
        lists = []
        for record in self._sessions.glob("*"):
            if _age(record) > unused_after:
                record.unlink()
            else:
                lists.append(record.read_text(errors="replace").split())
        names, digests = set(map(_name_of, lists)), set[str]().union(*lists)
        for folder in self._sets.glob("*"):
            if folder.name not in names and _age(folder) > GRACE:
                self._checked.pop(folder.name, None)
                shutil.rmtree(folder, ignore_errors=True)
        for file in (it for it in self._received.glob("*") if it.name not in digests):
            file.unlink()

    def _lay_out(self, name: str, digests: Sequence[str]) -> tuple[SkillSet, _Stamps]:
        if lacking := [digest for digest in digests if not self._has(digest)]:
            raise Lacking(lacking)
        descriptions: dict[str, str] = {}
        found, paths = SkillSet(real(self._sets) / name / NAME, descriptions), []
        for digest in digests:
            skill = decode((self._received / digest).read_bytes(), Skill)
            is_typed_only = skill.field("disable-model-invocation") is True
            descriptions[skill.name] = "" if is_typed_only else skill.description
            for inside, file in contents.files_of(skill).items():
                paths.append(path := found.folder / inside)
                _write(path, file.content, mode=0o555 if file.is_executable else 0o444)
        return found, _stamps(paths)

    def _has(self, digest: str) -> bool:
        try:
            return hashlib.sha256((self._received / digest).read_bytes()).hexdigest() == digest
        except FileNotFoundError:
            return False


def _name_of(digests: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()[:16]


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _stamps(paths: Iterable[Path]) -> _Stamps:
    stamps: _Stamps = dict.fromkeys(paths)
    for path in stamps:
        with contextlib.suppress(OSError):
            status = path.lstat()
            stamps[path] = status.st_size, status.st_ctime_ns
    return stamps


def _write(path: Path, content: bytes, mode: int = 0o600) -> None:
    """Replace a file in one step, since an agent may be reading it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{secrets.token_hex(8)}")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
