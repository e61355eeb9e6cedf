"""Runs turns, and keeps each session's agent alive between them."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any
from urllib.parse import urljoin

from msgspec.structs import replace

from bot.host.checkpoints.service import Checkpoints
from bot.host.credentials.custodian import Custodian
from bot.host.drivers.base import Launch, Prestarting, Runner
from bot.host.drivers.declaration import Traits
from bot.host.reading import briefing
from bot.host.remote import wiring
from bot.host.sessions import arrivals, tickets
from bot.host.sessions.asides import unreported
from bot.host.sessions.images import post_images
from bot.host.sessions.launching import new_runner, traits_of
from bot.host.sessions.slots import Slot
from bot.host.slash_commands import discovery, expansion
from bot.host.system.quotas import Meter, Quota, metered
from bot.host.system.site import Site
from bot.host.tools.access import ToolAccess
from bot.host.turns.clock import CLOCK
from bot.host.turns.parking import is_same_setting
from bot.host.turns.turn import Turn
from bot.host.workspaces import attachments
from bot.host.workspaces.checkouts import Checkouts, note_local_work
from bot.host.workspaces.networking import online
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link
from bot.link.paths import HostPaths

log = logging.getLogger(__name__)

INTERRUPT_DEADLINE = 3.0
STEER_DEADLINE = 10.0
PRESTART_DEADLINE = 10.0
SPARE_DELAY = 3.0
"""Seconds for which a turn has the machine to itself, before the next spare is made."""


class Runners:
    def __init__(
        self,
        paths: HostPaths,
        checkouts: Checkouts,
        checkpoints: Checkpoints,
        tools: ToolAccess,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._paths = paths
        self._checkouts = checkouts
        self._checkpoints = checkpoints
        self._tools = tools
        self.custodian = Custodian(paths.logins, tools.listen)
        self._tasks = tasks
        self._slots: dict[str, Slot] = {}
        self._patience = link.Patience()
        self._preparing: set[asyncio.Task[None]] = set()

    async def run(self, turn: Turn, *, first: Callable[[], Awaitable[None]]) -> None:
        """Take a turn to its end and report it, whatever happens.

        `first` runs once the session is taken, so that no later command can overtake the turn.
        """
        async with self._take(turn.start.session) as slot:
            is_rewound = slot.turn and _goes_back(slot.turn, turn)
            slot.idle_since, slot.turn, self._patience = None, turn, turn.start.patience
            self._tasks.create_task(self.release_idle())
            await first()
            if is_rewound:  # The gateway's `Release` was lost.
                await slot.close_runner()
            with metered(Quota.of(turn.start.session, turn.start.workspace)) as meter:
                work = asyncio.create_task(self._work(turn, slot, meter))
                either: list[asyncio.Future[Any]] = [work, turn.ending]
                await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                is_parked = turn.parking.is_parked and turn.ending.done()
                if turn.ending.done():
                    await self._cut_short(turn, work, slot)
                    outcome, failure = turn.ending.result(), None
                else:
                    failure = work.result()
                    outcome = "failed" if failure else "done"
                    turn.parking.resume()
                    turn.end(outcome)
                limits_hit = meter.hits()
            async with turn.steering:
                steered = tuple(name for name, is_taken in turn.steers.items() if is_taken)
            changes = await self._checkpoints.finish(turn)
            is_confined = bool(turn.start.workspace.sandbox)
            position = link.Position(
                turn.start.resume, turn.resume, turn.mark, turn.is_final, is_confined
            )
            result = replace(
                turn.result(failure), changes=changes, position=position, limits_hit=limits_hit
            )
            steps = turn.step_log.take_news()
            # The gateway may hear of the end before `report` returns.
            slot.idle_since = CLOCK.now()
            await turn.report(
                link.Finished(outcome, result, time.time(), steered, steps, is_parked=is_parked)
            )

    def park(self, turn: Turn) -> None:
        """Hold a turn. Its agent is kept only as long as an idle one would be."""
        if turn.ending.done() or turn.parking.is_parked:
            return
        turn.parking.park()
        if (slot := self._slots.get(turn.start.session)) and slot.turn is turn:
            slot.idle_since = CLOCK.now()
            slot.make_way()

    def unpark(self, turn: Turn, start: link.Start) -> bool:
        """Let a parked turn go on in the agent that it has. False if it needs a new one."""
        if turn.ending.done() or not is_same_setting(turn.start, start):
            turn.end("interrupted")
            return False
        turn.unpark(start)
        if (slot := self._slots.get(start.session)) and slot.turn is turn:
            slot.idle_since = None
        return True

    async def steer(self, turn: Turn, command: link.Steer) -> None:
        """Offer a message to the agent. One that is not taken is queued again after the turn."""
        if not command.is_next(turn.steers):
            return
        turn.steers[command.message] = False
        async with turn.steering:
            while not turn.ending.done():
                slot = self._slots.get(turn.start.session)
                if slot and await _offer(slot, turn, command.text):
                    turn.steers[command.message] = True
                    turn.added.append(command.text)
                    return
                await asyncio.wait([turn.ending], timeout=0.2)  # The agent may be starting.

    @contextlib.asynccontextmanager
    async def without(self, session: str, cause: link.Cause = "agent_ended") -> AsyncIterator[None]:
        """End a session's agent, after its turn, and start none until the block is done."""
        async with self._take(session) as slot:
            try:
                await slot.close_runner(cause)
                yield
            finally:
                self._tools.forget(session)
                wiring.uninstall(self._paths, session)
                del self._slots[session]

    async def release(self, session: str, cause: link.Cause = "agent_ended") -> None:
        async with self.without(session, cause):
            pass

    @contextlib.asynccontextmanager
    async def standing_in(self, turn: Turn, workspace: Workspace) -> AsyncIterator[Launch]:
        """What a turn's agent would be started from, for a caller that starts it by itself."""
        slot = Slot()
        try:
            await self._open_remote(turn, workspace)
            wiring.connect_clone(workspace)
            await self._runner_for(turn, slot, traits_of(turn.start.agent))
            assert slot.launch
            yield slot.launch
        finally:
            await slot.close_runner()

    async def release_idle(self) -> None:
        """End agents that are idle for too long, and the longest idle while there are too many.

        One with a command in the background is not idle for too long, and is the last to go.
        A spare one is the first.
        """
        idle = sorted(
            (slot.background.is_working, bool(slot.turn), slot.idle_since, name)
            for name, slot in self._slots.items()
            if slot.idle_since
        )
        surplus = len(self._slots) - self._patience.max_live
        before = CLOCK.now() - self._patience.idle_after
        going = [
            name
            for place, (is_working, _, since, name) in enumerate(idle)
            if place < surplus or (since <= before and not is_working)
        ]
        await asyncio.gather(*(self.release(name, "memory") for name in going))

    async def suspend(self, cause: link.Cause) -> None:
        """End every agent that is not in a turn, and the making of spares."""
        for preparing in self._preparing:
            preparing.cancel()
        await asyncio.gather(*self._preparing, return_exceptions=True)
        idle = [name for name, slot in self._slots.items() if slot.idle_since]
        await asyncio.gather(*(self.release(name, cause) for name in idle))

    @property
    def background_grace(self) -> float:
        """Seconds for which commands in the background keep a host that has no gateway."""
        is_working = any(slot.background.is_working for slot in self._slots.values())
        return self._patience.idle_after if is_working else 0

    def stop_background(self, turn_id: str) -> None:
        for slot in self._slots.values():
            slot.background.stop(turn_id)

    async def end_background(self, session: str, turn_id: str) -> None:
        """Stop a turn's commands in the background, and wait until they can write no more."""
        if slot := self._slots.get(session):
            await slot.background.stop_and_wait(turn_id)

    @contextlib.asynccontextmanager
    async def _take(self, session: str) -> AsyncIterator[Slot]:
        """Lock the session's slot. If it was given up while we waited, lock the new one."""
        while True:
            slot = self._slots.setdefault(session, Slot())
            slot.wanted_by += 1
            try:
                slot.make_way()
                await slot.lock.acquire()
            finally:
                slot.wanted_by -= 1
            try:
                if self._slots.get(session) is slot:
                    yield slot
                    return
            finally:
                slot.lock.release()

    async def _work(self, turn: Turn, slot: Slot, meter: Meter) -> link.Failure | None:
        try:
            traits = traits_of(turn.start.agent)
            workspace = await self._take_over(turn, slot)
            runner = await self._prepare(turn, workspace, slot, traits)
            await self._checkpoints.begin(turn, slot.background, shows_calls=traits.shows_calls)
            async with self._beside_first_turn(turn, workspace):
                retrying = partial(slot.retries.run, runner, meter)
                await (retrying if traits.converses else runner.run)(turn)
            await post_images(turn, turn.result(None))
        except link.Failed as error:
            if error.failure.kind == "not_logged_in" and turn.start.workspace.sandbox:
                await slot.close_runner()  # Only a new process gets a new login.
            return meter.explain(error.failure)
        except Exception as error:
            log.exception("Turn %s broke", turn.start.turn)
            await slot.close_runner()
            return meter.explain(link.Failure(kind="internal", output=repr(error)))
        return None

    async def _take_over(self, turn: Turn, slot: Slot) -> Workspace:
        """The turn's workspace, once no terminal has it, and no agent outside its sandbox."""
        start = turn.start
        if start.workspace.sandbox and not (slot.launch and slot.launch.site.sandbox):
            await slot.close_runner("settings_changed")
            await tickets.revoke(self._paths, start.session)
        workspace = Workspace(self._paths, start.session, start.workspace)
        workspace = await self._checkouts.current(workspace)
        turn.start = replace(start, workspace=workspace.spec)
        return workspace

    async def _prepare(
        self, turn: Turn, workspace: Workspace, slot: Slot, traits: Traits
    ) -> Runner:
        start = turn.start
        if start.permissions not in traits.modes:
            raise link.Failed("mode_refused", start.permissions)
        if traits.converses:
            workspace.require_trusted_settings()
        await self._open_remote(turn, workspace)
        site = await self._checkouts.prepare(workspace, turn)
        turn.site = site.under(Quota.of(start.session, start.workspace))
        turn.has_used_tools = False
        wiring.connect_clone(workspace)
        attached = await attachments.take(turn, start.turn)
        if traits.converses:
            turn.prompt += attached.text
            turn.images = attached.images
        if start.command and traits.command_folders:
            await expansion.expand(turn, traits.command_folders, discovery.sites_of(workspace)[-1])
        runner = await self._runner_for(turn, slot, traits)
        assert slot.launch
        await arrivals.welcome(turn, workspace, slot.launch)
        return runner

    async def site_for_setup(self, workspace: Workspace) -> Site:
        """Where `setup` runs outside a turn, and may fetch. Call it `without` the session."""
        site = workspace.git.site
        if not site.sandbox:
            return site
        nobody = link.AgentSpec("command", (), {}, {})
        start = link.Start("", "", workspace.session, "", nobody, workspace.spec, "read")
        await self._open_remote(Turn(start, unreported), workspace)
        return wiring.with_remote(site, workspace)

    async def _open_remote(self, turn: Turn, workspace: Workspace) -> None:
        """Let a sandboxed clone reach its remote through us. Its `setup` may need that already."""
        turn.paths = self._paths
        if workspace.is_cloned:
            tools = await self._tools.open_for(turn)
            await wiring.install(workspace, urljoin(tools.url, "/remote"), tools.token)

    @contextlib.asynccontextmanager
    async def _beside_first_turn(self, turn: Turn, workspace: Workspace) -> AsyncIterator[None]:
        """Do what a new checkout calls for, and what its agent need not wait for."""
        if not turn.checkout or turn.checkout.refresh:
            yield
            return
        if turn.start.next_session:
            self._preparing.add(preparing := self._tasks.create_task(self._prepare_spare(turn)))
            preparing.add_done_callback(self._preparing.discard)
        noting = asyncio.create_task(note_local_work(workspace, turn))
        try:
            yield
        except asyncio.CancelledError:
            noting.cancel()
            raise
        finally:
            await asyncio.wait([noting])

    async def _prepare_spare(self, turn: Turn) -> None:
        """Make a worktree for the workspace's next session, and start an agent like this in it."""
        await asyncio.wait([turn.ending], timeout=SPARE_DELAY)
        start, spares = turn.start, self._checkouts.spares
        spare = Workspace(self._paths, start.next_session, start.workspace)
        try:
            if await spares.build(spare):
                if not (start.workspace.copy or start.workspace.setup):  # It must start after them.
                    await self._prestart(replace(start, turn="", session=spare.session), spare)
                await spares.refresh(spare)
        except Exception as error:
            log.warning("No spare is ready for %s: %r", spare.spec.path, error)

    async def _prestart(self, start: link.Start, spare: Workspace) -> None:
        if spare.session in self._slots or len(self._slots) >= self._patience.max_live:
            return
        turn = Turn(
            replace(start, prompt="", resume=None, resume_at=None, is_fork=False), unreported
        )
        turn.site = spare.open_for_agent().under(Quota.of(spare.session, spare.spec))
        turn.paths = self._paths
        turn.end("done")
        async with self._take(spare.session) as slot, asyncio.timeout(PRESTART_DEADLINE):
            slot.idle_since = CLOCK.now()
            await self._open_remote(turn, spare)
            runner = await self._runner_for(turn, slot, traits_of(start.agent))
            async with self._checkouts.spares.holding(spare, runner.close) as is_there:
                if is_there and isinstance(runner, Prestarting):
                    await runner.prestart(turn)

    async def _runner_for(self, turn: Turn, slot: Slot, traits: Traits) -> Runner:
        """The slot's runner, or a new one if the turn needs other settings."""

        async def wake() -> None:
            self._tasks.create_task(slot.wake())

        start = turn.start
        launch = Launch(
            agent=await briefing.brief(turn) if traits.converses else start.agent,
            site=online(turn.site, Workspace(self._paths, start.session, start.workspace), traits),
            permissions=start.permissions,
            is_guest=start.is_guest,
            deny=start.rules.deny,
            tools=await self._tools.open_for(turn) if traits.converses else None,
            has_policy=start.has_policy,
            custodian=self.custodian,
            wake=wake,
            background=slot.background,
        )
        if not slot.runner or slot.launch != launch:
            await slot.close_runner("settings_changed")
            slot.runner, slot.launch = new_runner(launch), launch
        return slot.runner

    async def _cut_short(
        self, turn: Turn, work: asyncio.Task[link.Failure | None], slot: Slot
    ) -> None:
        """End a turn early. The agent gets a moment to report what the turn has cost."""
        is_stopped = turn.ending.result() == "stopped"
        cause: link.Cause = "agent_ended" if turn.parking.is_parked else "host_ended"
        await slot.background.end_all("turn_stopped" if is_stopped else cause)
        if slot.runner and not work.done():
            await slot.runner.interrupt()
            await asyncio.wait([work], timeout=INTERRUPT_DEADLINE)
        work.cancel()
        await asyncio.wait([work])
        await slot.close_runner()


def _goes_back(last: Turn, turn: Turn) -> bool:
    """Whether a turn does not go on from where the last one left the agent's conversation."""
    return bool(last.mark and (turn.resume_at or turn.resume != last.resume))


async def _offer(slot: Slot, turn: Turn, text: str) -> bool:
    """Whether the agent took a steering message, or may have."""
    try:
        async with asyncio.timeout(STEER_DEADLINE):
            return bool(slot.turn is turn and slot.runner and await slot.runner.steer(text))
    except (TimeoutError, link.Failed):
        return True
