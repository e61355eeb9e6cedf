"""Commands that are still running when their turn ends. They last as long as Codex's process."""

import asyncio
import contextlib
from collections.abc import Coroutine, Iterable
from functools import partial

from bot.host.drivers.base import Json, Launch, Turn
from bot.host.drivers.codex import items
from bot.host.drivers.jsonrpc import RpcConnection, RpcError
from bot.link.messages import Failed

MAX_OUTPUT = 4000


class BackgroundTerminals:
    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._running: set[str] = set()
        self._stopped: set[str] = set()
        self._ended: list[Json] = []
        """The commands whose end no turn has shown yet."""
        self._tasks: set[asyncio.Task[None]] = set()

    async def adopt(self, peer: RpcConnection, turn: Turn, running: Iterable[Json]) -> None:
        """Take over the commands among a turn's unfinished calls, each with its `threadId`."""
        for item in running:
            if item["type"] == "commandExecution":
                name, title = item["id"], items.command(item, turn.site)
                self._running.add(name)
                turn.end_step(name, "done")
                stop = partial(self._stop, peer, item)
                self._spawn(self._launch.background.begin(turn, name, title, stop))
        await asyncio.gather(*self._tasks)

    def read(self, method: str, params: Json, turn: Turn | None) -> None:
        match method, params:
            case "item/completed", {"item": {"id": str(name)} as item} if name in self._running:
                self._running.remove(name)
                is_news = name not in self._stopped
                self._spawn(self._end(name, must_wake=is_news and not turn))
                self._ended += [item] * is_news
                if turn:
                    self.show_ended(turn)

    def show_ended(self, turn: Turn) -> str:
        """Show the ended commands as steps, and return a prompt to report on them."""
        ended, self._ended, reports = self._ended, [], []
        for item in ended:
            command, output = items.command(item, turn.site), items.step_output(item)
            turn.begin_step(item["id"], f"Shell {command}")
            turn.end_step(item["id"], "done" if item["exitCode"] == 0 else "failed", output)
            reports.append(
                f"A command that you left running has ended with status {item['exitCode']}. "
                f"Report briefly what came of it.\n$ {command}\n{output[-MAX_OUTPUT:]}"
            )
        return "\n\n".join(reports)

    def watch(self, peer: RpcConnection) -> None:
        """Say when the commands end with their process."""
        peer.on_exit(lambda: self._spawn(self._end_all()))

    async def close(self) -> None:
        await asyncio.gather(*self._tasks)

    async def _end(self, name: str, *, must_wake: bool) -> None:
        await self._launch.background.end(name)
        if must_wake and self._launch.wake:
            await self._launch.wake()

    async def _end_all(self) -> None:
        self._running.clear()
        self._stopped.clear()
        await self._launch.background.end_all("agent_ended")

    def _stop(self, peer: RpcConnection, item: Json) -> None:
        async def terminate() -> None:
            thread = {"threadId": item["threadId"]}
            with contextlib.suppress(RpcError, Failed):
                # A command that Codex has asked about is reported without its process.
                for found in await peer.call_paged(
                    "thread/backgroundTerminals/list", thread, "data"
                ):
                    if found["itemId"] == item["id"]:
                        process = {**thread, "processId": found["processId"]}
                        await peer.call("thread/backgroundTerminals/terminate", process)

        self._stopped.add(item["id"])
        self._spawn(terminate())

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
