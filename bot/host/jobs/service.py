"""The jobs of a host. Only a tool call starts one, so no repeated command can run one twice."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakKeyDictionary

from bot.base.masking import Mask
from bot.host.jobs import permission
from bot.host.jobs.job import Job
from bot.host.permissions.decisions import Decision
from bot.host.turns.turn import Turn
from bot.link import messages as link


class Jobs:
    def __init__(self, mask: Mask | None = None) -> None:
        self._mask = mask or Mask(knows_forms=False)
        self._running: dict[Job, asyncio.Task[None]] = {}
        self._reported: dict[str, Job] = {}
        self._starting = WeakKeyDictionary[Turn, asyncio.Lock]()
        """A turn starts one job at a time, so that the gateway has counted the one before."""

    @property
    def is_working(self) -> bool:
        return bool(self._running)

    @property
    def names(self) -> tuple[str, ...]:
        """The running jobs whose starts are in the journal."""
        return tuple(self._reported)

    def runs_for(self, turn_id: str) -> bool:
        return any(job.turn_id == turn_id for job in self._running)

    async def start(
        self, turn: Turn, tool: str, arguments: dict[str, Any], *, has_own_sandbox: bool
    ) -> Decision:
        """Answer a call of a tool that `starts_job`. The text is in `reason`.

        The gateway checks the arguments and its limits first, so that nobody is asked in vain.
        """
        name = secrets.token_hex(8)
        async with self._starting.setdefault(turn, asyncio.Lock()):
            if not (answer := await turn.call_gateway(tool, arguments, call=name)).allow:
                return answer
            command = arguments["command"]
            decision = await permission.ask(turn, tool, command, has_own_sandbox=has_own_sandbox)
            if not decision.allow:
                return decision
            job = Job(name, command, turn, self._mask)
            started = asyncio.ensure_future(turn.report(link.JobStarted(name, command)))
            self._running[job] = asyncio.create_task(self._run(job, started, turn.report))
            await asyncio.shield(started)
        return answer

    async def output(self, name: str) -> str | None:
        return await job.output() if (job := self._reported.get(name)) else None

    def stop(self, name: str) -> None:
        for job in self._running:
            if job.name == name:
                job.cut("stopped")

    async def end(self, why: link.JobCut, which: Callable[[Job], bool] = lambda _: True) -> None:
        """End some jobs or all, and wait until they can write no more."""
        ending = {job: task for job, task in self._running.items() if which(job)}
        for job in ending:
            job.cut(why)
        if ending:
            await asyncio.wait(ending.values())

    async def _run(
        self,
        job: Job,
        started: Awaitable[None],
        report: Callable[[link.EventBody], Awaitable[None]],
    ) -> None:
        try:
            await started
            self._reported[job.name] = job
            await report(await job.run())
        finally:
            del self._running[job]
            self._reported.pop(job.name, None)
