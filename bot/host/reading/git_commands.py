"""Builds git's reading commands so that they show only what a turn may read."""

import asyncio
import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from bot.host.reading.git_operands import Operands
from bot.host.reading.git_options import GitCommand
from bot.host.reading.git_view import GitView
from bot.host.reading.places import TOO_WIDE, Forbidden, Missing, Place, Unsupported, left_out
from bot.host.system.git import GIT, MAX_OUTPUT
from bot.link.messages import Failed

MAX_ROUNDS = 20

_NO_SUBMODULES = "--ignore-submodules=dirty"
"""Git would run itself in a submodule, with that one's settings."""
_LINES = re.compile(r"(-L(?::[^:]+|[^:]+):)([^:]+)")


class GitBuilder:
    def __init__(self, view: GitView, place: Place) -> None:
        self._git = view.git
        self._prefix = view.prefix
        self._folder = place.folder
        self._scope = place.scope
        self._operands = Operands(view, place)
        self._is_limited = place.scope.is_limited or bool(view.prefix.parts)

    async def build(self, command: GitCommand) -> list[str]:
        """The command to run at the top of the workspace."""
        match command.name:
            case "branch" | "tag":
                return await self._list_refs(command)
            case "rev-parse" | "merge-base" | "describe":
                await self._operands.require_visible(command.operands)
                return self._argv(command, *command.options, *command.operands)
            case "status" | "ls-files":
                return self._list_files(command)
            case "ls-tree":
                return await self._list_tree(command)
            case "grep":
                return await self._search(command)
        return await self._show_history(command)

    def _argv(self, command: GitCommand, *arguments: str) -> list[str]:
        return [*GIT, *self._git.options, command.name, *arguments]

    async def _list_refs(self, command: GitCommand) -> list[str]:
        if command.words and not {"-l", "--list"} & {*command.options}:
            raise Unsupported(f"git {command.name} may only list. Put --list before a pattern.")
        await self._operands.require_visible(command.filters)
        return self._argv(command, *command.options, "--", *command.words)

    def _list_files(self, command: GitCommand) -> list[str]:
        paths = self._operands.pathspecs(command.words, command, default=self._folder)
        more = [_NO_SUBMODULES] if command.name == "status" else []
        return self._argv(command, *command.options, *more, "--", *paths)

    async def _list_tree(self, command: GitCommand) -> list[str]:
        """Only names are shown, as a file's id would confirm a guess of what it holds."""
        commit, *words = command.words or ["HEAD"]
        await self._operands.require_visible([commit])
        # With a slash at its end, a folder stands for what is in it.
        paths = (f"./{self._operands.inside(w)}{'/' * w.endswith('/')}" for w in words or ["./"])
        return self._argv(command, "--name-only", *command.options, commit, "--", *paths)

    async def _search(self, command: GitCommand) -> list[str]:
        """Search once for the files that match, and again without the hidden ones among them."""
        revisions, words = await self._operands.split(command)
        paths = self._operands.pathspecs(words, command, default=self._folder)
        arguments = *command.options, *revisions, "--", *paths
        try:
            listed = await self._names("grep", "-l", *arguments)
        except Failed as error:
            if error.failure.output:
                raise Missing(error.failure.output) from error
            return ["false"]  # Nothing matches.
        names = {name.partition(":")[2] for name in listed} if revisions else listed
        hidden = await asyncio.to_thread(self._hidden_among, names)
        return self._argv(command, *arguments, *left_out(hidden))

    async def _show_history(self, command: GitCommand) -> list[str]:
        revisions, words = await self._operands.split(command)
        if command.name == "shortlog":  # It would read a log from its input.
            revisions = revisions or ["HEAD"]
        command = replace(command, options=[await self._fixed(word) for word in command.options])
        options = [self._with_checked_file(command, option) for option in command.options]
        if command.name == "blame":
            paths = [str(self._operands.readable(word)) for word in words]
            return self._argv(command, *options, *revisions, "--", *paths)
        has_lines = any(option.startswith("-L") for option in options)
        default = Path() if self._prefix.parts and not has_lines else None
        paths = self._operands.pathspecs(words, command, default=default)
        if self._is_limited and command.opens_files:
            # A file that was renamed would show what it held under a name that is hidden.
            options = [*(option for option in options if option != "--follow"), "--no-renames"]
            if not has_lines:
                more, paths = await self._without_hidden(command, revisions, paths)
                options += more
        options += [_NO_SUBMODULES] if command.opens_files else []
        return self._argv(command, *options, *revisions, "--", *paths)

    async def _fixed(self, option: str) -> str:
        """An option that chooses the same commits a moment later, as `1 hour ago` would not."""
        is_date = re.match("--(since|after|until|before)=", option)
        return await self._git("rev-parse", option) if is_date else option

    def _with_checked_file(self, command: GitCommand, option: str) -> str:
        if command.name != "log" or not option.startswith("-L"):
            return option
        if not (found := _LINES.fullmatch(option)):
            raise Unsupported("Write it as git log -L START,END:FILE, with no other colon.")
        return found[1] + str(self._operands.readable(found[2]))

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
        if command.name == "show":
            # A merge's statistics cover more files than its patch, and a tag would print itself.
            listing, commits = [*listing, "-m"], await self._operands.commits(*commits)
        hidden: list[str] = []
        for _ in range(MAX_ROUNDS):
            # Without these, a commit would be dropped if it has only hidden files, or none.
            keeps_all = hidden and not paths and command.name != "diff"
            more = ["--full-history", "--sparse"] if keeps_all else []
            narrowed = [*paths, *left_out(hidden)]
            listed = await self._names(command.name, *listing, *more, *commits, "--", *narrowed)
            names = map(self._from_workspace, listed)
            if not (found := await asyncio.to_thread(self._hidden_among, names)):
                return more, narrowed
            hidden += found
        raise Forbidden(TOO_WIDE)

    async def _names(self, name: str, *arguments: str) -> set[str]:
        listed = await self._git(name, "-z", *arguments)
        if len(os.fsencode(listed)) >= MAX_OUTPUT - 1:
            raise Forbidden(TOO_WIDE)
        return set(listed.split("\0")) - {""}

    def _from_workspace(self, name: str) -> str:
        return os.path.relpath(f"/{name}", f"/{self._prefix}")

    def _hidden_among(self, names: Iterable[str]) -> list[str]:
        return sorted(filter(self._is_hidden, names))

    def _is_hidden(self, name: str) -> bool:
        """`git grep` would follow a link that has taken the place of a tracked folder."""
        is_inside = self._scope.site.relative(str(Path(name).parent))
        return not is_inside or bool(self._scope.objection_in_history(name))
