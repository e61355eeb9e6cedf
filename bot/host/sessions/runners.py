"""Runs turns, and keeps each session's agent alive between them."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from functools import partial
from typing import Any

from msgspec.structs import replace

from bot.host.checkpoints.service import Checkpoints
from bot.host.receipts.authorship import written_by
from bot.host.sessions.images import post_images
from bot.host.sessions.launching import traits_of
from bot.host.sessions.preparation import Preparation
from bot.host.sessions.prestarting import Prestarter
from bot.host.sessions.slots import Slot, Slots
from bot.host.system.quotas import Meter, Quota, metered
from bot.host.turns.clock import CLOCK
from bot.host.turns.parking import is_same_setting
from bot.host.turns.turn import Turn
from bot.host.workspaces.notes import note_local_work
from bot.host.workspaces.workspace import Workspace
from bot.link import messages as link

log = logging.getLogger(__name__)

INTERRUPT_DEADLINE = 3.0
STEER_DEADLINE = 10.0


class Runners:
    def __init__(self, preparation: Preparation, checkpoints: Checkpoints) -> None:
        self._preparation = preparation
        self._checkpoints = checkpoints
        self._slots = Slots()
        self._prestarter = Prestarter(preparation, self._slots)
        self._patience = link.Patience()

    async def run(self, turn: Turn, *, first: Callable[[], Awaitable[None]]) -> None:
        """Take a turn to its end and report it, whatever happens.

        `first` runs once the session is taken, so that no later command can overtake the turn.
        """
        async with self._slots.take(turn.start.session) as slot:
            is_rewound = slot.turn and _goes_back(slot.turn, turn)
            slot.idle_since, slot.turn, self._patience = None, turn, turn.start.patience
            self._preparation.tasks.create_task(self.release_idle())
            await first()
            if is_rewound:  # The gateway's `Release` was lost.
                await slot.close_runner()
            slot.model_access.open_for(turn)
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
            unreported = slot.model_access.close()
            if slot.model_access.is_overrun and outcome in ("done", "failed"):
                outcome, failure = "failed", link.Failure(kind="budget_overrun")
            async with turn.steering:
                steered = tuple(name for name, is_taken in turn.steers.items() if is_taken)
            changes = await self._checkpoints.finish(turn)
            await self._preparation.remember_folder(turn)
            is_confined = bool(turn.start.workspace.sandbox)
            position = link.Position(
                turn.start.resume, turn.resume, turn.mark, turn.is_final, is_confined
            )
            result = replace(
                turn.result(failure),
                changes=changes,
                written=await written_by(turn, changes),
                position=position,
                limits_hit=limits_hit,
                unreported=unreported,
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
        async with self._slots.take(session) as slot:
            try:
                await slot.close_runner(cause)
                yield
            finally:
                self._preparation.forget(session)
                del self._slots[session]

    async def release(self, session: str, cause: link.Cause = "agent_ended") -> None:
        async with self.without(session, cause):
            pass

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
        await self._prestarter.cancel()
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
        """Stop a turn's background commands and jobs, and wait until they can write no more."""
        await self._preparation.jobs.end("stopped", lambda job: job.turn_id == turn_id)
        if slot := self._slots.get(session):
            await slot.background.stop_and_wait(turn_id)

    async def _work(self, turn: Turn, slot: Slot, meter: Meter) -> link.Failure | None:
        def has_background() -> bool:
            name = turn.start.turn
            return slot.background.runs_for(name) or self._preparation.jobs.runs_for(name)

        try:
            traits = traits_of(turn.start.agent)
            workspace = await self._preparation.take_over(turn, slot)
            runner = await self._preparation.prepare(turn, workspace, slot, traits)
            await self._checkpoints.begin(turn, has_background, shows_calls=traits.shows_calls)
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

    @contextlib.asynccontextmanager
    async def _beside_first_turn(self, turn: Turn, workspace: Workspace) -> AsyncIterator[None]:
        """Do what a new checkout calls for, and what its agent need not wait for."""
        if not turn.checkout or turn.checkout.refresh:
            yield
            return
        if turn.start.next_session:
            self._prestarter.follow(turn)
        noting = asyncio.create_task(note_local_work(workspace, turn))
        try:
            yield
        except asyncio.CancelledError:
            noting.cancel()
            raise
        finally:
            await asyncio.wait([noting])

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
