"""Any program as an agent: the message on standard input, the answer on standard output."""

import codecs
import shlex
from dataclasses import dataclass
from typing import Literal

from bot.host.drivers.base import Driver, Launch, Preset, Process, Request, Traits, Turn
from bot.link.messages import Failed


@dataclass(frozen=True, slots=True, kw_only=True)
class Options:
    output: Literal["markdown", "code"] = "markdown"


class CommandRunner:
    def __init__(self, launch: Launch, options: Options) -> None:
        self._launch = launch
        self._options = options
        self._process: Process | None = None

    async def run(self, turn: Turn) -> None:
        title, text = shlex.join(self._launch.agent.command), turn.prompt
        request = Request(kind="run", subjects=(text,), title=title, body=text)
        if not (await turn.ask(request)).allow:
            turn.end("stopped")
        if turn.ending.done():
            return
        turn.is_code = self._options.output == "code"
        process = self._process = await self._launch.start()
        process.stdin.write(turn.prompt.encode())
        process.stdin.close()
        decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        while data := await process.stdout.read(2**16):
            turn.write(decoder.decode(data))
        turn.write(decoder.decode(b"", final=True))
        if status := await process.wait():
            raise Failed("exit", str(status), process.errors)

    async def steer(self, text: str) -> bool:
        return False

    async def interrupt(self) -> None:
        await self.close()

    async def close(self) -> None:
        if self._process:
            await self._process.end()


DRIVER = Driver(
    options=Options,
    runner=CommandRunner,
    traits=lambda _: Traits(modes=("ask", "edits", "auto"), holds_guests=True, converses=False),
    presets={"shell": Preset(settings={"command": ["sh"], "output": "code", "owners_only": True})},
)
