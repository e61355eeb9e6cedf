"""Runs the program once for each turn."""

import codecs
import shlex
from collections.abc import Sequence
from pathlib import Path

from bot.base.shell_grammar import SHELLS
from bot.host.drivers.base import Launch, Process, Request, Turn
from bot.host.drivers.command.options import Options
from bot.link.messages import Failed


class CommandRunner:
    def __init__(self, launch: Launch, options: Options) -> None:
        self._launch = launch
        self._options = options
        self._process: Process | None = None

    async def run(self, turn: Turn) -> None:
        title, text = shlex.join(self._launch.agent.command), turn.prompt
        language = "bash" if _is_shell_line(self._launch.agent.command, text) else ""
        request = Request(kind="run", subjects=(text,), title=title, body=text, language=language)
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


def _is_shell_line(command: Sequence[str], text: str) -> bool:
    """Whether a shell runs the text as it reads. One line's program could consume the next line."""
    program, *arguments = command
    is_shell = Path(program).name in SHELLS and all(word.startswith("-") for word in arguments)
    return is_shell and "\n" not in text.strip()
