"""Where one of the user's folders is, outside a sandbox and inside. Everything here blocks."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from bot.host.system import mounts
from bot.host.system.site import Site
from bot.host.system.symlinks import is_within, open_in, opened_folder, real, trail
from bot.link.messages import Failed
from bot.link.user_folders import UserFolder

MAX_FILE = 32 * 2**20


@dataclass(frozen=True, slots=True, kw_only=True)
class Place:
    source: Path
    """The user's folder, as the program finds it outside a sandbox."""
    inside: Path
    """The path at which the program finds the session's folder."""
    site: Site
    program: str = ""
    """Whose folder it is, for errors."""

    @property
    def stored(self) -> Path:
        """Where this host finds the session's folder. A confined agent may plant links in it."""
        home = self.site.sandbox and self.site.sandbox.home
        return (
            home / mounts.kept_at(real(self.inside)) if home and self.is_replaced else self.inside
        )

    @property
    def is_replaced(self) -> bool:
        """Whether the session has a folder of its own here, and not the user's."""
        return bool(self.site.sandbox) and not self.is_writable(self.inside)

    @property
    def distrusted(self) -> list[Path]:
        if not (sandbox := self.site.sandbox):
            return []
        return mounts.distrusted(self.site.top, sandbox.mounts, [*map(real, sandbox.hidden)])

    def is_writable(self, name: str | Path) -> bool:
        """Whether the sandboxed program can change one of the user's files."""
        if not (sandbox := self.site.sandbox):
            return False
        return is_within(real(self.source / name), mounts.writable(self.site.top, sandbox.mounts))

    @contextlib.contextmanager
    def open_stored(self, path: Path) -> Iterator[BinaryIO]:
        """Open a file in `stored`, through no link that a sandboxed program could have made."""
        if not (sandbox := self.site.sandbox):
            with path.open("rb") as plain:
                yield plain
            return
        top = sandbox.home if sandbox.home and self.is_replaced else self.stored
        with (
            opened_folder(top, path.parent.relative_to(top)) as folder,
            open(path.name, "rb", opener=partial(open_in, folder)) as file,
        ):
            yield file

    def read(self, name: str | Path, errors: str = "strict") -> str | None:
        """The text of one of the user's files, or None if there is none to trust."""
        way = trail(self.source / name, distrusted=self.distrusted)
        if not (way and way[-1].is_file()):
            return None
        try:
            if way[-1].stat().st_size > MAX_FILE:
                raise ValueError(f"it is over the limit of {MAX_FILE:,} bytes")
            return way[-1].read_text("utf-8-sig", errors)
        except (OSError, ValueError) as error:
            raise self._unreadable(name, error) from error

    def parsed(self, name: str, parse: Callable[[str], Any]) -> dict[str, Any]:
        """The settings in one of the user's files, which are empty if there is none to trust."""
        try:
            return {**parse(text)} if (text := (self.read(name) or "").strip()) else {}
        except (ValueError, TypeError) as error:
            raise self._unreadable(name, error) from error

    def rewritten(self, name: str, rewrite: Callable[[str], str]) -> dict[Path, str | None]:
        """The session's version of one of the user's files, for `Launch.start`.

        `rewrite` takes the secrets out of its text, and raises `ValueError` if that is not valid.
        """
        text = self.read(name)
        try:
            return {self.inside / name: None if text is None else rewrite(text)}
        except ValueError as error:
            raise self._unreadable(name, error) from error

    def _unreadable(self, name: str | Path, error: Exception) -> Failed:
        return Failed("cannot_start", self.program, f"{self.source / name} cannot be read: {error}")


def locate(folder: UserFolder, site: Site, env: Mapping[str, str], program: str = "") -> Place:
    """Find a folder for a program that is given the variables `env`."""

    def named_by(environ: Mapping[str, str]) -> Path:
        if moved := environ.get(folder.variable):
            return site.folder / moved / folder.below
        return Path(environ.get("HOME") or Path.home(), folder.path)

    source = named_by({**os.environ, **env})
    # A sandbox does not get the host's own XDG variables.
    inside = named_by(env) if site.sandbox else source
    return Place(source=source, inside=inside, site=site, program=program)
