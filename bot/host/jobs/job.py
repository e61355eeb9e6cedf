"""One job: its command's process, and the end of what that has written."""

import asyncio
import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from bot.base.masking import ELLIPSIS, Mask
from bot.base.terminal_codes import plain
from bot.host.system.processes import Process
from bot.host.system.quotas import metered
from bot.host.system.site import Site
from bot.host.turns.turn import Turn
from bot.host.workspaces import env_files
from bot.host.workspaces.networking import online
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

log = logging.getLogger(__name__)

KEPT_BYTES = 2**17
"""More than is shown, as progress bars and colours take much room and leave little text."""

_SHELL = "sh", "-c", 'exec "$(command -v bash || echo sh)" -c "$0" 2>&1'
"""Models write for bash, and rules read a command with its grammar."""


class Job:
    def __init__(self, name: str, command: str, turn: Turn, mask: Mask) -> None:
        self.name = name
        self.turn_id, self.session = turn.start.turn, turn.start.session
        self.site = _site_of(turn)
        self._command = command
        self._seconds = turn.start.patience.max_job_time
        self._folders = Path(turn.start.workspace.path), self.site.top
        self._mask = mask
        self._tail = bytearray()
        self._is_tail_cut = False
        self._cut: asyncio.Future[link.JobCut] = asyncio.get_running_loop().create_future()

    def cut(self, why: link.JobCut) -> None:
        if not self._cut.done():
            self._cut.set_result(why)

    async def run(self) -> link.JobEnded:
        """Run the command, and return once nothing that it started is left."""
        if self._cut.done():
            return link.JobEnded(self.name, self._cut.result())
        with metered(self.site.quota) as meter:
            try:
                process = await self.site.start((*_SHELL, self._command), {})
            except link.Failed as error:
                return link.JobEnded(self.name, "not_started", failure=meter.explain(error.failure))
            except Exception as error:
                log.exception("The job %s cannot start", self.name)
                failure = link.Failure(kind="internal", output=repr(error))
                return link.JobEnded(self.name, "not_started", failure=failure)
            why = await self._follow(process)
            status, output = None if why else await process.wait(), await self.output()
            hits = meter.hits(output) if status else ()
        return link.JobEnded(self.name, why or "exited", status, output, next(iter(hits), None))

    async def output(self) -> str:
        """The end of the output, as a terminal would show it, and masked."""
        # The command may have written a secret.
        self._mask.add(await asyncio.to_thread(env_files.find, self._folders, env_files.MAX_DEPTH))
        text = plain(self._tail.decode(errors="replace")).strip()
        is_cut = self._is_tail_cut or len(text) > link.MAX_JOB_OUTPUT
        return self._mask.excerpt(ELLIPSIS * is_cut + text[-link.MAX_JOB_OUTPUT :])

    async def _follow(self, process: Process) -> link.JobCut | None:
        """Wait for the process's end. Returns why it had to be ended, if it had to."""
        process.stdin.close()
        reading = asyncio.create_task(self._read(process))
        exited = asyncio.create_task(process.wait())
        either: list[asyncio.Future[Any]] = [exited, self._cut]
        await asyncio.wait(either, timeout=self._seconds, return_when=asyncio.FIRST_COMPLETED)
        self.cut("timed_out")
        why = self._cut.result() if process.is_running else None
        await process.end()
        await asyncio.gather(reading, exited)
        return why

    async def _read(self, process: Process) -> None:
        while data := await process.stdout.read(KEPT_BYTES):
            self._tail += data
            self._is_tail_cut |= len(self._tail) > KEPT_BYTES
            del self._tail[:-KEPT_BYTES]


def _site_of(turn: Turn) -> Site:
    """The turn's folder, sandbox and limits, without what is the agent's or ends with it.

    Its home holds its login, and its way to the remote is only for a running turn.
    """
    sandbox = turn.site.sandbox and replace(turn.site.sandbox, home=None, remote=None)
    workspace = Workspace(turn.paths, turn.start.session, turn.start.workspace)
    return online(replace(turn.site, sandbox=sandbox, git_overlay=None), workspace)
