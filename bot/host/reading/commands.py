"""Runs a shell command that only reads, in the agent's place.

No shell is given the model's text. Each program's arguments are built anew from the words that are
known to be harmless, and the agent's own shell is only left to print the result.
"""

import asyncio
import base64
import itertools
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

from bot.host.permissions import chains
from bot.host.permissions.read_scope import ReadScope
from bot.host.reading import git_options, git_view, utilities
from bot.host.reading.git_commands import GitBuilder
from bot.host.reading.places import Missing, Place, Unsupported
from bot.link.messages import Failed

MAX_OUTPUT = 28_000
"""Bytes. Claude Code puts a longer output in a file that the turn could not read."""
DEADLINE = 60.0

USAGE = (
    f"These commands work: cd, {', '.join(utilities.NAMES)}, "
    f"and git with {', '.join(git_options.NAMES)}. Join them with |, &&, || or ;. "
    "A cd lasts only for its own chain. "
    "Use no variables, substitutions or redirections to files, and put patterns in single quotes."
)
_CUT = b"\n[The rest is left out. Ask for less, or for the next part with | sed -n 'FROM,TOp'.]\n"


@dataclass(frozen=True, slots=True)
class Output:
    data: bytes
    status: int

    @property
    def text(self) -> str:
        """For a tool that has no exit status."""
        status = f"\nExit code {self.status}" if self.status else ""
        return self.data.decode(errors="replace") + status or "There is no output."

    @property
    def replay(self) -> str:
        """A command that gives this output and status in any shell."""
        printing = f"printf %s '{base64.b64encode(self.data).decode()}' | base64 -d"
        return f"{printing}; (exit {self.status})" if self.status else printing


@dataclass(slots=True)
class _Pipeline:
    after: str
    """The operator before it."""
    stages: list[list[str]] = field(default_factory=lambda: [[]])


async def run(script: str, folder: str, scope: ReadScope) -> Output:
    """Run a script that starts in a folder. Raises `Unsupported` or `Forbidden`."""
    pipelines, top = [*_pipelines(script)], Place(replace(scope, is_skills_only=False))
    place = Place(scope, top.readable(folder))
    with tempfile.TemporaryDirectory(prefix="crewline-git-") as scratch:
        try:
            async with asyncio.timeout(DEADLINE):
                return await _Shell(place, Path(scratch)).run(pipelines)
        except TimeoutError:
            return Output(f"This took over {DEADLINE:.0f} seconds. Narrow it.\n".encode(), 1)


def _pipelines(script: str) -> Iterator[_Pipeline]:
    if not (tokens := chains.split(script)) or "(" in tokens:
        raise Unsupported("This is more than a chain of plain commands.")
    pipeline = _Pipeline(";")
    for token in tokens:
        if not (operator := chains.OPERATORS.get(token)):
            pipeline.stages[-1].append(chains.unquote(token))
        elif not pipeline.stages[-1]:
            continue  # A line ends after an operator.
        elif operator == "|":
            pipeline.stages.append([])
        else:
            yield pipeline
            pipeline = _Pipeline(operator)


class _Shell:
    def __init__(self, place: Place, scratch: Path) -> None:
        self._place = place
        self._scratch = scratch
        self._view: git_view.GitView | None = None
        site = place.scope.site
        # The session's home is in use.
        self._site = replace(site, sandbox=site.sandbox and replace(site.sandbox, home=None))

    async def run(self, pipelines: list[_Pipeline]) -> Output:
        data, status = b"", 0
        for pipeline in pipelines:
            if pipeline.after == ("&&" if status else "||"):
                continue
            try:
                output = await self._pipeline(pipeline.stages, room=MAX_OUTPUT - len(data))
            except (Missing, Failed) as error:
                output = Output(f"{error}\n".encode(errors="replace"), 1)
            data, status = data + output.data, output.status
            if len(data) > MAX_OUTPUT:
                return Output(data[:MAX_OUTPUT] + _CUT, 0)
        return Output(data, status)

    async def _pipeline(self, stages: list[list[str]], *, room: int) -> Output:
        match stages:
            case [["cd", folder]]:
                self._place = self._place.enter(folder)
                return Output(b"", 0)
        built = [await self._build(words, is_fed=n > 0) for n, words in enumerate(stages)]
        return await self._execute(built, room=room)

    async def _build(self, words: list[str], *, is_fed: bool) -> list[str]:
        if words[0] != "git":
            return await asyncio.to_thread(utilities.build, words, self._place, is_fed=is_fed)
        command = git_options.parse(words[1:])
        place = reduce(Place.enter, command.folders, self._place)
        if place.folder.is_absolute() or place.scope.is_skills_only:
            raise Unsupported("A skill is no part of the repository.")
        if not self._view:
            self._view = await git_view.create(self._scratch, self._place.scope, self._site)
            self._site = self._view.git.site
        variables = (f"{name}={value}" for name, value in self._view.git.env.items())
        return ["env", *variables, *await GitBuilder(self._view, place).build(command)]

    async def _execute(self, stages: list[list[str]], *, room: int) -> Output:
        """Run a pipeline, until it has printed more than there is room for."""
        numbers = itertools.count(1)
        script = " | ".join(" ".join(f'"${{{next(numbers)}}}"' for _ in argv) for argv in stages)
        argv = "sh", "-c", f"exec 2>&1; {script}", "sh", *itertools.chain(*stages)
        process = await self._site.start(argv, git_view.NO_SETTINGS)
        try:
            process.stdin.close()
            return Output(await process.stdout.readexactly(room + 1), 0)
        except asyncio.IncompleteReadError as end:
            return Output(end.partial, await process.wait())
        finally:
            await process.end()
