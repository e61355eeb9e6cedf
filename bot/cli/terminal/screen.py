"""Joins the user's terminal to a program in a sandbox, through pipes alone."""

import asyncio
import contextlib
import os
import signal
import sys
import termios
import threading
import tty
from collections.abc import Callable, Iterator

from bot.cli.terminal import console
from bot.host.system.processes import Process
from bot.host.system.sandbox import PYTHON

# The main screen, with a cursor, and no reports of the mouse, pastes, focus or every key.
_RESET = b"\x1b[0m\x1b[?1049l\x1b[?25h\x1b[?1000;1002;1003;1004;1006;2004l\x1b[<u"


def is_interactive() -> bool:
    return os.isatty(0) and os.isatty(1)


def wrapper() -> tuple[str, ...]:
    """The command that gives a program a terminal of this one's size inside its sandbox."""
    columns, rows = os.get_terminal_size(1)
    return PYTHON, console.__file__, str(rows), str(columns)


async def show(process: Process) -> int:
    """Pass on keys and output until a program under `wrapper` ends. Returns its exit status."""

    def send(typed: bytes = b"") -> None:
        columns, rows = os.get_terminal_size(1)
        process.stdin.write(console.HEADER.pack(rows, columns, len(typed)) + typed)

    asyncio.get_running_loop().add_signal_handler(signal.SIGWINCH, send)
    with _raw():
        status = await _relay(process, send, at_end=lambda: None)
        if status:  # It may not have had the time to tidy up.
            _write(_RESET)
    return status


async def pipe(process: Process) -> int:
    """Pass on input and output that are no terminal's. Returns the exit status."""
    return await _relay(process, process.stdin.write, at_end=process.stdin.close)


async def _relay(
    process: Process, send: Callable[[bytes], None], *, at_end: Callable[[], None]
) -> int:
    loop = asyncio.get_running_loop()

    def read_input() -> None:
        with contextlib.suppress(OSError, RuntimeError):
            while typed := os.read(0, 2**12):
                loop.call_soon_threadsafe(send, typed)
        with contextlib.suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(at_end)

    threading.Thread(target=read_input, daemon=True).start()
    while shown := await process.stdout.read(2**16):
        await asyncio.to_thread(_write, shown)
    return await process.wait()


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


@contextlib.contextmanager
def _raw() -> Iterator[None]:
    """Have each key arrive as it is. What is unread at the end never reaches the user's shell."""
    before = termios.tcgetattr(0)
    tty.setraw(0)
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):  # The window has been closed.
            termios.tcsetattr(0, termios.TCSAFLUSH, before)
