"""Runs a program the way the host would."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bot.config.model import Config
from bot.host.system.processes import Process
from bot.host.system.sandbox import Bubblewrap
from bot.host.system.site import Site
from bot.link import messages as link
from bot.link.environment import ALLOWED, pick

MAX_OUTPUT = 2**16


@dataclass(frozen=True, slots=True)
class Outcome:
    status: int
    output: str
    errors: str

    @property
    def ending(self) -> str:
        return f"ended with status {self.status}: {(self.errors or self.output)[-300:]}"


async def run(
    config: Config,
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
) -> Outcome:
    """Run a program in an empty folder, with no terminal. Raise `Failed` if it cannot start."""
    with empty_site(config) as site:
        return await outcome_of(
            await site.start(argv, {**pick(config.environ, ALLOWED), **(env or {})})
        )


async def outcome_of(process: Process) -> Outcome:
    try:
        process.stdin.close()
        output = b""
        while data := await process.stdout.read(MAX_OUTPUT):
            output = (output + data)[:MAX_OUTPUT]
        status = await process.wait()
    finally:
        await process.end()
    return Outcome(status, output.decode(errors="replace").strip(), process.errors.strip())


@contextmanager
def empty_site(config: Config, spec: link.Sandbox | None = None) -> Iterator[Site]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as records:
        sandbox = None
        if spec:
            hidden = tuple(map(Path, spec.hidden))
            sandbox = Bubblewrap(mounts=spec.mounts, hidden=hidden, ours=(config.state_dir,))
        yield Site(Path(folder), Path(records), sandbox)
