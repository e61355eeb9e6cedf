"""Starts, calls and ends one process of a plugin."""

import asyncio
import contextlib
import itertools
import logging
import os
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Literal

import msgspec

from bot.base.codec import encode
from bot.config.model import Config
from bot.features.plugins import wire

log = logging.getLogger(__name__)

Cause = Literal["raised", "timeout", "died", "down", "cut"]
Serve = Callable[[wire.Ask], Awaitable[wire.Answer]]

_DECODER = msgspec.json.Decoder(wire.FromPlugin)


class PluginError(Exception):
    """A handler gave no result."""

    def __init__(self, cause: Cause, details: str = "") -> None:
        super().__init__(details or cause)
        self.cause: Cause = cause
        self.details = details


class Process:
    def __init__(self, config: Config, name: str, serve: Serve | None = None) -> None:
        self._config, self._name, self._serve = config, name, serve
        self._ids = itertools.count()
        self._calls: dict[int, asyncio.Future[wire.Outcome | PluginError]] = {}
        self._greeting = asyncio.Future[wire.Manifest | wire.Unloadable]()
        self._ending = asyncio.Future[PluginError]()
        self._is_retired = False

    @property
    def takes_calls(self) -> bool:
        return not (self._is_retired or self._ending.done())

    async def run(self) -> None:
        """Run until the process and its process group are gone. Cancelling ends them too."""
        try:
            async with contextlib.AsyncExitStack() as stack:
                await self._start(stack)
                await asyncio.wait([self._ending])
        except OSError as error:
            self.end(PluginError("down", str(error)))
        finally:
            self.end(PluginError("cut"))
            why = self._ending.result()
            if not self._greeting.done():
                self._greeting.set_result(wire.Unloadable((((), str(why)),)))
            for call in self._calls.values():
                if not call.done():
                    call.set_result(why)

    async def loaded(self) -> wire.Manifest:
        """Wait for the manifest. Raises `PluginError`, with a line of bot.yaml for each problem."""
        seconds = self._config.plugins[self._name].load_timeout
        if not (await asyncio.wait([self._greeting], timeout=seconds))[0]:
            self.end(
                PluginError("down", f"importing it took more than {seconds:g} s (load_timeout)")
            )
        if isinstance(greeting := await asyncio.shield(self._greeting), wire.Manifest):
            return greeting
        self.end(PluginError("down"))
        describe, key = self._config.source.describe, ("plugins", self._name)
        lines = (describe((*key, *inner), problem) for inner, problem in greeting.problems)
        raise PluginError("down", self._config.mask.text("\n".join(lines)))

    async def call(self, handler: wire.Handler, subject: wire.Subject) -> wire.Outcome:
        """Call a handler, or raise `PluginError`. A timeout ends the process once it is idle."""
        if self._ending.done():
            raise self._ending.result()
        number = next(self._ids)
        answer = self._calls[number] = asyncio.Future()
        try:
            self._send(wire.Invoke(number, handler.kind, handler.name, subject))
            if not (await asyncio.wait([answer], timeout=handler.timeout))[0]:
                self._is_retired = True
                raise PluginError("timeout", f"no result within {handler.timeout:g} s")
        finally:
            del self._calls[number]
            if self._is_retired and not self._calls:
                self.end(PluginError("timeout"))
        if isinstance(outcome := answer.result(), PluginError):
            raise outcome
        if outcome.state == "raised":
            raise PluginError("raised", outcome.text)
        return outcome

    def end(self, why: PluginError) -> None:
        if not self._ending.done():
            self._ending.set_result(why)

    async def _start(self, stack: contextlib.AsyncExitStack) -> None:
        section = self._config.plugins[self._name]
        lines, self._writer, theirs = await _line(stack)
        output, _, prints = await _line(stack)
        with theirs, prints:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-Pu", "-m", "bot.features.plugins.worker", str(theirs.fileno())),
                pass_fds=[theirs.fileno()],
                stdin=asyncio.subprocess.DEVNULL,
                stdout=prints.fileno(),
                stderr=prints.fileno(),
                env=self._config.plugin_environ,
                cwd=self._config.path.parent,
                start_new_session=True,
            )
        for task in (self._read(lines), self._relay(output), self._watch(child)):
            stack.push_async_callback(_cancel, asyncio.create_task(task))
        stack.push_async_callback(_kill, child)
        file = str(section.file) if section.file else None
        self._send(wire.Load(self._name, file, section.package, section.settings))

    def _send(self, record: wire.ToPlugin) -> None:
        if not self._writer.is_closing():
            self._writer.write(encode(record) + b"\n")

    async def _read(self, lines: asyncio.StreamReader) -> None:
        """Read the plugin's messages. Requests are served one by one, limiting their rate."""
        try:
            while (line := await lines.readline()).endswith(b"\n"):
                match record := _DECODER.decode(line):
                    case wire.Outcome():
                        if call := self._calls.get(record.id):
                            call.set_result(record)
                    case wire.Ask():
                        unserved = wire.Answer(record.id, error="the bot is not running")
                        self._send(await self._serve(record) if self._serve else unserved)
                    case _:
                        self._greeting.set_result(record)
        except ConnectionError:
            pass
        except Exception as error:
            self.end(PluginError("died", f"its process is out of order: {error!r}"))

    async def _relay(self, output: asyncio.StreamReader) -> None:
        with contextlib.suppress(ConnectionError):
            while data := await output.read(2**16):
                log.warning("%s: %s", self._name, data.decode(errors="replace").rstrip())
                await asyncio.sleep(0.05)  # One that prints without end waits, and not we.

    async def _watch(self, child: asyncio.subprocess.Process) -> None:
        self.end(PluginError("died", f"its process ended with the status {await child.wait()}"))


async def _line(
    stack: contextlib.AsyncExitStack,
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter, socket.socket]:
    """Open a socket pair. With pipes, `wait` would also wait for whoever inherited them."""
    ours, theirs = socket.socketpair()
    stack.enter_context(theirs)
    reader, writer = await asyncio.open_connection(sock=ours, limit=wire.MAX_LINE)
    stack.callback(lambda: writer.transport.abort())
    return reader, writer, theirs


async def _kill(child: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
    await child.wait()


async def _cancel(task: asyncio.Task[None]) -> None:
    task.cancel()
    await asyncio.wait([task])
