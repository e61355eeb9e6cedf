"""The host's end of the link: it obeys one gateway at a time, and works on without any."""

import asyncio
import logging
import shutil
import signal
import socket
import time
from collections import deque
from functools import partial
from pathlib import Path

from bot.base.clock import TICK
from bot.base.deadlines import wait_up_to
from bot.base.logs import concern, log_through
from bot.base.masking import Mask
from bot.base.secret_forms import secrets_among
from bot.host import boot_id
from bot.host.checkpoints.service import Checkpoints
from bot.host.credentials.custodian import Custodian
from bot.host.jobs.service import Jobs
from bot.host.journal import Journal
from bot.host.loaded_code import LoadedCode
from bot.host.network import egress
from bot.host.network.refusals import REFUSALS
from bot.host.requests import Requests
from bot.host.sessions.preparation import Preparation
from bot.host.sessions.runners import Runners
from bot.host.skills.supply import SkillSupply
from bot.host.system import cgroups, process_reaper
from bot.host.system.priority import Autogroups
from bot.host.tools.access import ToolAccess
from bot.host.turns.clock import CLOCK
from bot.host.turns.turn import Turn
from bot.host.workspaces import env_files, retention
from bot.host.workspaces.checkouts import Checkouts
from bot.host.workspaces.workspace import is_spare
from bot.link import messages as link
from bot.link.paths import HostPaths
from bot.link.redaction import redact
from bot.link.skills import PutSkill
from bot.link.wire import PIECE, Wire

PROGRESS_INTERVAL = 0.1
MAX_PROGRESS_RATE = 200
"""Reports a second, of all turns together."""
STEPS_INTERVAL = 1.0
"""Steps are written to disk, so those of one second go together."""
IDLE_EXIT_AFTER = 10.0
"""Seconds that a host with no gateway, no turn and no job waits for one."""


async def serve(paths: HostPaths, listener: socket.socket) -> None:
    paths.processes.mkdir(mode=0o700, exist_ok=True)
    retention.drop_unused_uploads(paths)
    shutil.rmtree(paths.remotes, ignore_errors=True)  # They name the last host's port.
    shutil.rmtree(paths.overlays, ignore_errors=True)
    await asyncio.gather(*map(process_reaper.reap, paths.processes.iterdir()))
    cgroups.remove_abandoned()
    async with asyncio.TaskGroup() as tasks:
        await Host(paths, tasks).run(listener)


class Host:
    def __init__(self, paths: HostPaths, tasks: asyncio.TaskGroup) -> None:
        self._paths = paths
        self._boot, ended = boot_id.restore(paths.boot)
        self._code = LoadedCode()
        self._tasks = tasks
        self._mask = Mask(knows_forms=False)
        log_through(self._mask, logging.StreamHandler())
        self._journal = Journal(paths.events, self._boot, self._send, self._mask)
        self._tools = ToolAccess()
        self._custodian = Custodian(paths.logins, self._tools.listen)
        self._skills = SkillSupply(paths.skills)
        self._jobs = Jobs(self._mask)
        preparation = Preparation(
            paths, Checkouts(), self._tools, self._custodian, self._skills, tasks, self._jobs
        )
        checkpoints = Checkpoints(paths)
        self._runners = Runners(preparation, checkpoints)
        self._requests = Requests(preparation, checkpoints, self._runners)
        self._wire: Wire[link.ToHost, link.ToGateway] | None = None
        self._turns: dict[str, tuple[Turn, asyncio.Task[None]]] = {}
        self._ended: deque[str] = deque(ended, maxlen=4096)
        self._must_stop = asyncio.Event()
        self._is_finishing = False

    async def run(self, listener: socket.socket) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self._must_stop.set)
        asyncio.get_running_loop().add_signal_handler(signal.SIGINT, self._finish)
        await self._custodian.recover()
        server = await asyncio.start_unix_server(self._serve_connection, sock=listener, limit=PIECE)
        housekeeping = self._tasks.create_task(self._housekeeping())
        autogroups = Autogroups(self._paths.processes)
        lowering = self._tasks.create_task(autogroups.keep_lowering(lambda: self._is_working))
        await self._must_stop.wait()
        lowering.cancel()
        server.close()
        self._send(link.Leaving())
        for turn, _ in self._turns.values():
            turn.end("interrupted")
        await asyncio.gather(housekeeping, *(task for _, task in self._turns.values()))
        await self._jobs.end("host_ended")
        await self._requests.cancel()
        await self._runners.suspend("host_ended")
        await self._custodian.close()
        await self._tools.close()
        if self._wire:
            await self._wire.flush()

    @property
    def _is_working(self) -> bool:
        """Whether a turn runs. A parked one does not, and can go on in a later host."""
        return any(not turn.parking.is_parked for turn, _ in self._turns.values())

    def _finish(self) -> None:
        """Exit as soon as no turn runs."""
        self._is_finishing = True
        self._send(link.Leaving())
        if not self._is_working:
            self._must_stop.set()

    async def _serve_connection(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        if self._wire:
            self._wire.close()
        wire = self._wire = Wire(reader, writer, link.ToHost)
        kept, is_outdated = len(self._journal.kept), self._code.is_outdated()
        turns, jobs = tuple(self._turns), self._jobs.names
        wire.send(link.Hello(link.VERSION, self._boot, kept, is_outdated, turns, jobs=jobs))
        for event in self._journal.kept.values():
            wire.send(event)
        for turn, _ in self._turns.values():
            turn.has_news = True
        try:
            async for command in wire:
                self._handle(command)
        except asyncio.CancelledError:
            pass  # The host is exiting, and asyncio would log this task's end as an error.
        finally:
            wire.close()
            if self._wire is wire:
                self._wire = None

    def _handle(self, command: link.ToHost) -> None:  # noqa: C901 (a case for each command)
        match command:
            case link.Confirm():
                self._journal.forget(command.event)
            case link.NetworkRules():
                egress.CURRENT.rules = command
            case link.Ping():
                self._send(command)
            case _ if self._must_stop.is_set():
                pass
            case link.Start():
                self._start(command)
            case link.StopJob():
                self._jobs.stop(command.job)
            case PutSkill():
                self._skills.receive(command)
            case link.Release():
                self._tasks.create_task(self._runners.release(command.session))
            case link.Suspend():
                self._tasks.create_task(self._runners.suspend("memory"))
            case link.Request():
                self._tasks.create_task(self._answer(command))
            case link.Shutdown():
                self._must_stop.set()
            case _:
                self._handle_for_turn(self._turns.get(command.turn, (None,))[0], command)

    def _handle_for_turn(self, turn: Turn | None, command: link.ToHost) -> None:
        if not turn:
            if isinstance(command, link.Stop):
                self._runners.stop_background(command.turn)
            return
        match command:
            case link.Stop():
                turn.end("stopped")
            case link.Decide():
                turn.decide(command)
            case link.ToolAnswer():
                turn.answer_tool(command)
            case link.Park():
                self._runners.park(turn)
                if self._is_finishing:
                    self._finish()
            case link.Hurry():
                turn.hurry.set()
            case link.Steer():
                turn.hurry.set()
                self._tasks.create_task(self._runners.steer(turn, command))

    def _start(self, start: link.Start) -> None:
        name = start.turn
        known = self._turns[name][0] if name in self._turns else None
        if start.boot != self._boot:
            return
        self._skills.receive(start)
        if known and (not known.parking.is_parked or self._runners.unpark(known, start)):
            return
        if name not in self._ended:
            self._mask.add(secrets_among(start.agent.env))
            self._mask.add(secret for server in start.mcp_servers for secret in server.secrets)
            turn = Turn(start, partial(self._report, name))
            REFUSALS.follow(start.session, turn)
            self._turns[name] = turn, self._tasks.create_task(self._run(turn))
        elif all(event.turn != name for event in self._journal.kept.values()):
            # It has run, and its result is gone: the gateway's database is an older copy, say.
            over = link.Finished("interrupted", link.Result(), time.time())
            self._tasks.create_task(self._report(name, over))

    async def _run(self, turn: Turn) -> None:
        concern(turn.start.session, turn.start.turn)
        async with asyncio.TaskGroup() as tasks:
            reporter = tasks.create_task(self._report_progress(turn))
            recorder = tasks.create_task(self._report_steps(turn))
            await self._runners.run(turn, first=partial(self._learn_secrets, turn.start))
            reporter.cancel()
            recorder.cancel()
        name = turn.start.turn
        if not turn.parking.is_parked:
            self._ended.append(name)
        if name in self._turns and self._turns[name][0] is turn:  # Or else it was started again.
            del self._turns[name]
        if self._is_finishing:
            self._finish()

    async def _report(self, turn: str, body: link.EventBody) -> None:
        if isinstance(body, link.Finished) and turn in self._turns:
            await self._learn_secrets(self._turns[turn][0].start, depth=0)
        kept = await self._journal.report(turn, body)
        if isinstance(kept, link.Finished) and not kept.is_parked and turn in self._turns:
            self._turns[turn][0].end(kept.outcome)

    async def _report_progress(self, turn: Turn) -> None:
        while True:
            await asyncio.sleep(max(PROGRESS_INTERVAL, len(self._turns) / MAX_PROGRESS_RATE))
            if turn.has_news and self._wire and not self._wire.is_congested:
                turn.has_news = False
                self._wire.send(redact(self._mask, link.Progress(turn.start.turn, turn.preview())))
            await turn.parking.wait()

    async def _report_steps(self, turn: Turn) -> None:
        while True:
            await asyncio.sleep(STEPS_INTERVAL)
            if turn.has_used_tools:  # One of them may have written a secret.
                await self._learn_secrets(turn.start, depth=0)
            if steps := turn.step_log.take_news():
                await turn.report(link.Stepped(steps))
            await turn.parking.wait()

    async def _answer(self, request: link.Request) -> None:
        response = await self._requests.answer(request)
        if isinstance(request.call, link.ShowChanges | link.Revert | link.OnRepository):
            await self._learn_secrets(request.call)
            response = self._mask.record(response)
        self._send(response)

    async def _learn_secrets(
        self,
        of: link.Start | link.ShowChanges | link.Revert | link.OnRepository,
        depth: int = env_files.MAX_DEPTH,
    ) -> None:
        """Add the secrets in a workspace and in its checkout, which the gateway never opens."""
        checkout = self._paths.worktrees / of.session
        folders = Path(of.workspace.path), *([] if is_spare(checkout) else [checkout])
        self._mask.add(await asyncio.to_thread(env_files.find, folders, depth))

    def _send(self, record: link.ToGateway) -> None:
        if self._wire:
            self._wire.send(record)

    async def _housekeeping(self) -> None:
        last_needed = CLOCK.now()
        while not self._must_stop.is_set():
            is_all_on_disk = await self._journal.write_the_rest()
            is_busy = self._is_working or self._jobs.is_working or self._requests.is_busy
            if self._wire or is_busy or not is_all_on_disk:
                last_needed = CLOCK.now()
            elif CLOCK.now() - last_needed > max(IDLE_EXIT_AFTER, self._runners.background_grace):
                boot_id.save(self._paths.boot, self._boot, self._ended)
                self._must_stop.set()
            await self._runners.release_idle()
            await wait_up_to(TICK, self._must_stop)
