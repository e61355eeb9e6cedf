"""A running program: its pipes, its exit, and the record by which its whole tree is ended."""

import asyncio
import codecs
import contextlib
import os
import secrets
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from bot.base.deadlines import within
from bot.base.terminal_codes import TerminalDecoder
from bot.host.system import priority
from bot.host.system.process_reaper import GRACE, MARK, reap, record_pid
from bot.link.environment import ALLOWED, pick
from bot.link.messages import Failed

MAX_LINE = 64 * 2**20
MAX_ERRORS = 2000


class _Streams(asyncio.subprocess.SubprocessStreamProtocol):
    """A program's streams, which tell of its exit even while a child still holds the pipes."""

    def __init__(self) -> None:
        super().__init__(limit=MAX_LINE, loop=asyncio.get_running_loop())
        self.exited = asyncio.Event()

    def process_exited(self) -> None:
        super().process_exited()
        self.exited.set()


class Process:
    """A program that is on record from before it starts until all of its tree has ended."""

    def __init__(
        self, transport: asyncio.SubprocessTransport, streams: _Streams, record: Path
    ) -> None:
        assert streams.stdin
        assert streams.stdout
        self.stdin = streams.stdin
        self.stdout = streams.stdout
        self.errors = ""
        """The end of its standard error."""
        self._transport = transport
        self._streams = streams
        self._record = record
        self._must_end = streams.exited
        self._keeper = asyncio.create_task(self._keep())

    @classmethod
    async def start(
        cls,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        records: Path,
        pass_fds: Sequence[int] = (),
    ) -> Self:
        """Start a program. Its record is named as `records`, with a suffix of its own."""
        # Cancelled, asyncio would kill the program alone, and wait on pipes that its children hold.
        spawning = asyncio.create_task(cls._spawn(argv, cwd, env, records, pass_fds))
        try:
            return await asyncio.shield(spawning)
        except asyncio.CancelledError:
            await asyncio.shield(cls._end_once_spawned(spawning))
            raise

    @classmethod
    async def _end_once_spawned(cls, spawning: asyncio.Task[Self]) -> None:
        with contextlib.suppress(Failed):
            await (await spawning).end()

    @classmethod
    async def _spawn(
        cls,
        argv: Sequence[str],
        cwd: Path,
        env: Mapping[str, str],
        records: Path,
        pass_fds: Sequence[int],
    ) -> Self:
        record = records.with_suffix(f".{secrets.token_hex(12)}")
        record.touch()
        try:
            transport, streams = await asyncio.get_running_loop().subprocess_exec(
                _Streams,
                *argv,
                cwd=cwd,
                env={**pick(os.environ, ALLOWED), **env, MARK: record.name},
                start_new_session=True,
                pass_fds=pass_fds,
            )
        except OSError as error:
            record.unlink()
            if isinstance(error, FileNotFoundError):
                raise Failed("agent_missing", argv[0]) from error
            raise Failed("cannot_start", argv[0], error.strerror or "") from error
        priority.lower(transport.get_pid())
        record_pid(record, transport.get_pid())
        return cls(transport, streams, record)

    @property
    def is_running(self) -> bool:
        return not self._must_end.is_set()

    def when_ended(self, callback: Callable[[], None]) -> None:
        """Call back once nothing that the program started is left."""
        self._keeper.add_done_callback(lambda _: callback())

    async def wait(self) -> int:
        """Return the exit status, once nothing that the program started is left."""
        await asyncio.shield(self._keeper)
        return self._transport.get_returncode() or 0

    async def end(self) -> None:
        self._must_end.set()
        await self.wait()

    async def _keep(self) -> None:
        errors = asyncio.create_task(self._read_errors())
        await self._must_end.wait()
        await reap(self._record, session=self._transport.get_pid())
        # What is still in the pipes is read first. They stay open only if a process escaped us.
        process = asyncio.subprocess.Process(
            self._transport, self._streams, asyncio.get_running_loop()
        )
        with contextlib.suppress(TimeoutError):
            await within(GRACE, asyncio.gather(errors, process.wait()))
        self._transport.close()

    async def _read_errors(self) -> None:
        assert self._streams.stderr
        utf8, terminal = codecs.getincrementaldecoder("utf-8")("replace"), TerminalDecoder()
        tail = ""
        while data := await self._streams.stderr.read(2**16):
            tail = (tail + terminal.feed(utf8.decode(data)))[-MAX_ERRORS:]
            self.errors = (tail + terminal.unfinished)[-MAX_ERRORS:]
