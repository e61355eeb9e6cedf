"""`scripted_host.py FILE...` stands in for those machines: it speaks the link, and runs no agent.

A turn is answered at once with its prompt. One that says `hold` reports progress every second,
and never ends.
"""

import asyncio
import sys
import time
from itertools import count
from pathlib import Path

from ruamel.yaml import YAML

from bot.base import retries
from bot.link import bus, frames
from bot.link import messages as link

MAX_RUNNING = 40


class ScriptedHost:
    def __init__(self, file: Path) -> None:
        written = YAML(typ="safe").load(file)
        self._address = bus.Address(written["link"], written["credential"])
        self._offer = link.Offer((*written["agents"],), (*written["workspaces"],), MAX_RUNNING)
        self._line, self._boot = "", file.name
        self._numbers = count(1)
        self._held: set[str] = set()

    async def run(self) -> None:
        async with bus.connect(self._address) as self._bus:
            await self._bus.listen("commands")
            await self._bus.send("news", frames.Reconnect())
            await bus.together(self._obey(), self._stream())

    async def _obey(self) -> None:
        while True:
            for frame in await self._bus.receive(frames.Down):
                if isinstance(frame, frames.Connect):
                    self._line, turns = frame.line, (*self._held,)
                    hello = link.Hello(link.VERSION, self._boot, turns=turns, offer=self._offer)
                    await self._say("reports", hello)
                else:
                    await self._take(frame.record)

    async def _take(self, record: link.ToHost) -> None:
        match record:
            case link.Start() if record.prompt.startswith("hold"):
                self._held.add(record.turn)
            case link.Start():
                end = link.Finished("done", link.Result(record.prompt), time.time())
                await self._say(
                    "reports", link.Event(next(self._numbers), self._boot, record.turn, end)
                )
            case link.Ping():
                await self._say("news", record)

    async def _stream(self) -> None:
        for second in count():
            await asyncio.sleep(1)
            for turn in [*self._held]:
                await self._say("news", link.Progress(turn, link.Result(f"second {second}")))

    async def _say(self, subject: bus.Subject, record: link.ToGateway) -> None:
        await self._bus.send(subject, frames.Report(self._line, record))


async def main(files: list[str]) -> None:
    async with asyncio.TaskGroup() as tasks:
        for file in files:
            tasks.create_task(
                retries.retry_connection(bus.BusError, file)(ScriptedHost(Path(file)).run)
            )


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
