"""Runs git, and its neighbours, in one folder."""

import asyncio
import contextlib
import os
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from bot.host.system import git_locks
from bot.host.system.processes import MAX_ERRORS, Process
from bot.host.system.site import Site
from bot.link.messages import Failed, FailureKind

MAX_OUTPUT = 10_000_000
MAX_LOCKS = 4
"""How many abandoned locks one command may meet. A commit takes three."""
# An agent can write to the repository's configuration; reading it must not run programs.
GIT = "git", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"
NO_HOOKS = "-c", "core.hooksPath=/dev/null"
NOT_INSIDE_SUBMODULES = "--ignore-submodules=dirty"
"""To say whether a repository inside is dirty, git runs the filters that its settings name."""

_USERINFO = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?']*)\?[^\s']*")


@dataclass(frozen=True, slots=True)
class Git:
    site: Site
    env: Mapping[str, str] = field(default_factory=dict)
    options: tuple[str, ...] = ()

    @property
    def folder(self) -> Path:
        return self.site.folder

    def without_hooks(self) -> Self:
        """The same git with hooks off, as they may be files that an agent wrote."""
        return replace(self, options=NO_HOOKS)

    async def __call__(self, *arguments: str) -> str:
        """Run git, and return its output without the final newline. Raises `Failed`."""
        return await self.run(
            *GIT, *self.options, *arguments, kind="git", what=f"git {arguments[0]}"
        )

    async def chain(self, *commands: Sequence[str]) -> str:
        """Run git several times in one sandbox, until it fails. Raises `Failed`."""
        script = " && ".join(shlex.join((*GIT, *self.options, *it)) for it in commands)
        return await self.run("/bin/sh", "-c", script, kind="git", what=f"git {commands[0][0]}")

    async def ask(self, *arguments: str) -> str | None:
        """Run git, and return its output, or None if git says no."""
        try:
            return await self(*arguments)
        except Failed as error:
            if error.failure.kind != "git":
                raise
            return None

    async def tell(self, lines: Iterable[str], *arguments: str) -> str:
        """Run git with these lines as its input. Raises `Failed`."""
        feed = asyncio.StreamReader()
        feed.feed_data(os.fsencode("".join(f"{line}\n" for line in lines)))
        feed.feed_eof()
        argv = *GIT, *self.options, *arguments
        return await self.run(*argv, kind="git", what=f"git {arguments[0]}", feed=feed)

    async def names(self, command: str, *arguments: str) -> tuple[str, ...]:
        """The entries of a command that lists files."""
        return tuple((await self(command, "-z", *arguments)).split("\0")[:-1])

    async def untracked(self) -> tuple[str, ...]:
        """Each file that is not ignored, also in an untracked folder."""
        return await self.names("ls-files", "--others", "--exclude-standard")

    async def is_dirty(
        self, *options: str, besides: Collection[str] = (), untouched: Collection[str] = ()
    ) -> bool:
        """Whether there are changes. `besides` count once tracked, and `untouched` once staged."""
        depth = "all" if besides or untouched else "normal"
        found = await self.names("status", "--porcelain", f"--untracked-files={depth}", *options)
        harmless = {f"?? {name}" for name in (*besides, *untouched)}
        return bool({*found} - harmless - {f" M {name}" for name in untouched})

    async def is_repository(self) -> bool:
        """Whether the folder is the top of a repository that has a commit."""
        prefix_and_commit = await self.ask("rev-parse", "--show-prefix", "--verify", "HEAD") or ""
        return prefix_and_commit.startswith("\n")

    async def holds(self, commit: str, earlier: str) -> bool:
        return await self.ask("merge-base", "--is-ancestor", earlier, commit) is not None

    async def run(
        self, *argv: str, kind: FailureKind, what: str, feed: asyncio.StreamReader | None = None
    ) -> str:
        """Run a program, and again if an abandoned lock was in its way. Raises `Failed`."""
        once = partial(self._run_once, kind=kind, what=what)
        for _ in range(MAX_LOCKS):
            try:
                return await once(argv, feed=feed)
            except Failed as error:
                errors = error.failure.output
                if not await git_locks.remove_abandoned(errors, self.site.top, once) or feed:
                    raise
        return await once(argv)

    async def _run_once(
        self,
        argv: Sequence[str],
        *,
        kind: FailureKind,
        what: str,
        feed: asyncio.StreamReader | None = None,
    ) -> str:
        env = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **self.env}
        try:
            process = await self.site.start(argv, env)
        except Failed as error:
            if error.failure.kind != "agent_missing":
                raise
            raise Failed(kind, what, f"{argv[0]}: not found") from error
        try:
            with contextlib.suppress(ConnectionError):
                while feed and (data := await feed.read(2**16)):
                    process.stdin.write(data)
                    await process.stdin.drain()
            process.stdin.close()
            output = bytearray()
            while data := await process.stdout.read(2**16):
                output += data[: MAX_OUTPUT - len(output)]
            status = await process.wait()
        finally:
            await process.end()
        # A file's name need not be UTF-8, and must still name that file.
        text = os.fsdecode(bytes(output)).removesuffix("\n")
        if status:
            raise Failed(
                kind, what, errors_of(process) or without_credentials(text[-4000:])[-2000:]
            )
        return text


def without_credentials(text: str) -> str:
    """Remove the user, the password and the query from each URL. Any of them may be a token."""
    return _QUERY.sub(r"\1", _USERINFO.sub("", text))


def errors_of(process: Process) -> str:
    """What a program has complained of, without the credentials in its URLs."""
    errors = process.errors
    if len(errors) == MAX_ERRORS:  # It was cut, perhaps in the middle of a URL.
        errors = re.sub(r"^\S*(?=\s)", "", errors)
    return without_credentials(errors)
