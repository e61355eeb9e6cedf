"""Builds `git log`, `show`, `diff` and `blame` so that they show only what a turn may read."""

import asyncio
import glob
import os
import re
from dataclasses import replace
from pathlib import Path

from bot.host.reading.git_options import GitCommand
from bot.host.reading.git_view import GitView
from bot.host.reading.places import TOO_WIDE, Forbidden, Missing, Place, Unsupported, left_out
from bot.host.system.git import GIT, MAX_OUTPUT

MAX_ROUNDS = 20

_NO_SUBMODULES = "--ignore-submodules=dirty"
"""Git would run itself in a submodule, with that one's settings."""
_EXCLUDING = re.compile(r":(?:[!^]|\(exclude\))(.+)", re.DOTALL)
_LINES = re.compile(r"(-L(?::[^:]+|[^:]+):)([^:]+)")
_UNKNOWN = "{word} is neither a commit that this turn may see nor a file. Put -- before a path."


class History:
    def __init__(self, view: GitView, place: Place) -> None:
        self._git = view.git
        self._prefix = view.prefix
        self._place = place
        self._scope = place.scope
        self._is_limited = place.scope.is_limited or bool(view.prefix.parts)

    async def build(self, command: GitCommand) -> list[str]:
        """The command to run at the top of the workspace."""
        revisions, words = await self._tell_apart(command)
        command = replace(command, options=[await self._fixed(word) for word in command.options])
        options = [self._with_checked_file(command, option) for option in command.options]
        if command.name == "blame":
            paths = [str(self._readable(word)) for word in words]
            return self._argv(command, *options, *revisions, "--", *paths)
        paths = [self._pathspec(word, command) for word in words]
        has_lines = any(option.startswith("-L") for option in options)
        if self._prefix.parts and not has_lines and not any(p.startswith("./") for p in paths):
            paths.append(".")
        if self._is_limited and command.opens_files:
            # A file that was renamed would show what it held under a name that is hidden.
            options = [*(option for option in options if option != "--follow"), "--no-renames"]
            if not has_lines:
                more, paths = await self._without_hidden(command, revisions, paths)
                options += more
        return self._argv(command, _NO_SUBMODULES, *options, *revisions, "--", *paths)

    def _argv(self, command: GitCommand, *arguments: str) -> list[str]:
        return [*GIT, *self._git.options, command.name, *arguments]

    async def _fixed(self, option: str) -> str:
        """An option that chooses the same commits a moment later, as `1 hour ago` would not."""
        is_date = re.match("--(since|after|until|before)=", option)
        return await self._git("rev-parse", option) if is_date else option

    async def _tell_apart(self, command: GitCommand) -> tuple[list[str], list[str]]:
        """The revisions and the paths. A path reaches git only after `--`."""
        revisions, paths = [], []
        for word in command.operands:
            commit, colon, name = word.partition(":")
            if command.name == "show" and commit and colon:
                revisions.append(await self._file_at(commit, name))
            elif not colon and await self._is_visible(word):
                revisions.append(word)
            elif glob.has_magic(word) or _EXCLUDING.fullmatch(word) or self._exists(word):
                paths.append(word)
            else:
                raise Missing(_UNKNOWN.format(word=word))
        return revisions, [*paths, *command.paths]

    async def _is_visible(self, revision: str) -> bool:
        """Whether it names commits that a visible ref leads to. An id can name any object."""
        ids = await self._git.ask("rev-parse", "--revs-only", revision, "--") or ""
        commits = [f"{name.lstrip('^')}^{{commit}}" for name in ids.split()]
        beyond = "rev-list", "-1", *commits, "--not", "--all", "--"
        return bool(commits) and await self._git.ask(*beyond) == ""

    async def _file_at(self, commit: str, name: str) -> str:
        is_relative = name.partition("/")[0] in (".", "..")
        path = self._readable(name if is_relative else self._from_top(name))
        found = await self._git.ask("rev-parse", "--verify", f"{commit}^{{commit}}")
        if not (found and await self._is_visible(found)):
            raise Missing(_UNKNOWN.format(word=commit))
        return f"{found}:{'/'.join((self._prefix / path).parts)}"

    def _with_checked_file(self, command: GitCommand, option: str) -> str:
        if command.name != "log" or not option.startswith("-L"):
            return option
        if not (found := _LINES.fullmatch(option)):
            raise Unsupported("Write it as git log -L START,END:FILE, with no other colon.")
        return found[1] + str(self._readable(found[2]))

    def _pathspec(self, word: str, command: GitCommand) -> str:
        if excluding := _EXCLUDING.fullmatch(word):
            return f":(exclude){self._inside(excluding[1])}"
        is_judged = command.opens_files and not glob.has_magic(word)
        return f"./{self._readable(word) if is_judged else self._inside(word)}"

    async def _without_hidden(
        self, command: GitCommand, revisions: list[str], paths: list[str]
    ) -> tuple[list[str], list[str]]:
        """More options, and the paths, with which the command touches no hidden file.

        Leaving a file out can bring other commits in, so the files are listed until none is new.
        """
        commits = [revision for revision in revisions if ":" not in revision]
        if revisions and not commits:
            return [], paths
        listing = [*command.selection, "--name-only", "--no-renames", _NO_SUBMODULES]
        listing += [] if command.name == "diff" else ["--format="]
        hidden: list[str] = []
        for _ in range(MAX_ROUNDS):
            # Without these, a commit would be dropped if it has only hidden files, or none.
            keeps_all = hidden and not paths and command.name != "diff"
            more = ["--full-history", "--sparse"] if keeps_all else []
            narrowed = [*paths, *left_out(hidden)]
            listed = await self._git(command.name, "-z", *listing, *more, *commits, "--", *narrowed)
            if len(os.fsencode(listed)) >= MAX_OUTPUT - 1:
                break
            if not (found := await asyncio.to_thread(self._hidden_among, listed)):
                return more, narrowed
            hidden += found
        raise Forbidden(TOO_WIDE)

    def _hidden_among(self, listed: str) -> list[str]:
        changed = set(listed.split("\0")) - {""}
        names = (os.path.relpath(f"/{name}", f"/{self._prefix}") for name in changed)
        return sorted(name for name in names if self._scope.objection_in_history(name))

    def _readable(self, word: str) -> Path:
        path = self._inside(word)
        if objection := self._scope.objection_in_history(str(path)):
            raise Forbidden(objection)
        return path

    def _inside(self, word: str) -> Path:
        """A path from the top of the workspace. History knows a link only by its own name."""
        self._place.locate(word)
        path = Path(os.path.normpath(self._place.folder / word))
        if path.is_absolute() or ".." in path.parts:
            return self._place.locate(word)
        return path

    def _from_top(self, name: str) -> str:
        return os.path.relpath(f"/{name}", Path("/", self._prefix, self._place.folder))

    def _exists(self, word: str) -> bool:
        return os.path.lexists(self._scope.site.folder / self._inside(word))
