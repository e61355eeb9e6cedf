"""Tells a git command's revisions from its paths, and holds both to what a turn may see."""

import glob
import os
import re
from pathlib import Path

from bot.host.reading.git_options import GitCommand
from bot.host.reading.git_view import GitView
from bot.host.reading.places import Forbidden, Missing, Place

_EXCLUDING = re.compile(r":(?:[!^]|\(exclude\))(.+)", re.DOTALL)
_UNKNOWN = "{word} is neither a commit that this turn may see nor a file. Put -- before a path."


class Operands:
    def __init__(self, view: GitView, place: Place) -> None:
        self._git = view.git
        self._prefix = view.prefix
        self._place = place

    async def split(self, command: GitCommand) -> tuple[list[str], list[str]]:
        """The revisions and the paths. A path reaches git only after `--`."""
        revisions, paths = [], []
        for word in command.operands:
            commit, colon, name = word.partition(":")
            if command.name == "show" and commit and colon:
                revisions.append(await self._file_at(commit, name))
            elif await self._is_visible(word):
                revisions.append(word)
            elif glob.has_magic(word) or _EXCLUDING.fullmatch(word) or self._exists(word):
                paths.append(word)
            else:
                raise Missing(_UNKNOWN.format(word=word))
        return revisions, [*paths, *command.paths]

    async def require_visible(self, revisions: list[str]) -> None:
        for revision in revisions:
            if not await self._is_visible(revision):
                raise Missing(_UNKNOWN.format(word=revision))

    async def commits(self, *revisions: str) -> list[str]:
        """The same revisions by id, with each tag taken for its commit."""
        ids = await self._git.ask("rev-parse", "--revs-only", *revisions, "--") or ""
        return [f"{name}^{{commit}}" for name in ids.split()]

    def pathspecs(
        self, words: list[str], command: GitCommand, *, default: Path | None
    ) -> list[str]:
        """The pathspecs, with `default` as the place to look if the words name none."""
        found = [self._pathspec(word, command) for word in words]
        is_placed = default is None or any(path.startswith("./") for path in found)
        return found if is_placed else [*found, f"./{default}"]

    def readable(self, word: str) -> Path:
        path = self.inside(word)
        if objection := self._place.scope.objection_in_history(str(path)):
            raise Forbidden(objection)
        return path

    def inside(self, word: str) -> Path:
        """A path from the top of the workspace. History knows a link only by its own name."""
        followed = self._place.locate(word)
        path = Path(os.path.normpath(self._place.folder / word))
        return followed if path.is_absolute() or ".." in path.parts else path

    async def _is_visible(self, revision: str) -> bool:
        """Whether it names commits that a visible ref leads to. An id can name any object."""
        if ":" in revision or revision.startswith("-"):
            return False
        commits = [name.lstrip("^") for name in await self.commits(revision)]
        beyond = "rev-list", "-1", *commits, "--not", "--all", "--"
        return bool(commits) and await self._git.ask(*beyond) == ""

    async def _file_at(self, commit: str, name: str) -> str:
        is_relative = name.partition("/")[0] in (".", "..")
        path = self.readable(name if is_relative else self._from_top(name))
        found = await self._git.ask("rev-parse", "--verify", f"{commit}^{{commit}}")
        if not (found and await self._is_visible(found)):
            raise Missing(_UNKNOWN.format(word=commit))
        return f"{found}:{'/'.join((self._prefix / path).parts)}"

    def _pathspec(self, word: str, command: GitCommand) -> str:
        if excluding := _EXCLUDING.fullmatch(word):
            return f":(exclude){self.inside(excluding[1])}"
        is_judged = command.opens_files and not glob.has_magic(word)
        return f"./{self.readable(word) if is_judged else self.inside(word)}"

    def _from_top(self, name: str) -> str:
        return os.path.relpath(f"/{name}", Path("/", self._prefix, self._place.folder))

    def _exists(self, word: str) -> bool:
        return os.path.lexists(self._place.scope.site.folder / self.inside(word))
