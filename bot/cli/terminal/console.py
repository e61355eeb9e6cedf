"""Runs a program on a terminal of its own, inside a sandbox: `console.py ROWS COLUMNS PROGRAM...`.

The program never holds the user's terminal, so it cannot type into that or read it afterwards.
The input is frames of a `HEADER` and the typed bytes. Only the standard library is at hand here.
"""

import contextlib
import fcntl
import os
import pty
import signal
import struct
import sys
import termios
import threading

HEADER = struct.Struct("HHH")
"""The rows and columns of the window, and the number of bytes that follow."""


def _resize(terminal: int, rows: int, columns: int) -> None:
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))


def _pass_input(terminal: int) -> None:
    with open(0, "rb", closefd=False) as frames, contextlib.suppress(OSError, struct.error):
        while True:
            rows, columns, length = HEADER.unpack(frames.read(HEADER.size))
            _resize(terminal, rows, columns)
            typed = frames.read(length)
            while typed:
                typed = typed[os.write(terminal, typed) :]


def _pass_output(terminal: int) -> None:
    with contextlib.suppress(OSError):  # The last program has let go of the terminal.
        while shown := os.read(terminal, 2**16):
            sys.stdout.buffer.write(shown)
            sys.stdout.buffer.flush()


def _run_in_foreground(argv: list[str]) -> int:
    """Run a program as a shell would, but let it go on at once if Ctrl-Z suspends it."""
    if not (program := os.fork()):
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(0, os.getpid())
        for ignored in (signal.SIGTTOU, signal.SIGPIPE):
            signal.signal(ignored, signal.SIG_DFL)
        os.execvp(argv[0], argv)
    while os.WIFSTOPPED(status := os.waitpid(program, os.WUNTRACED)[1]):
        os.killpg(program, signal.SIGCONT)
    return _as_shell(status)


def _as_shell(status: int) -> int:
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


def main() -> None:
    rows, columns, *argv = sys.argv[1:]
    child, terminal = pty.fork()
    if not child:
        _resize(0, int(rows), int(columns))
        os._exit(_run_in_foreground(argv))
    threading.Thread(target=_pass_input, args=(terminal,), daemon=True).start()
    (showing := threading.Thread(target=_pass_output, args=(terminal,), daemon=True)).start()
    status = os.waitpid(child, 0)[1]
    showing.join(timeout=1)  # A command in the background may keep the terminal open.
    os._exit(_as_shell(status))


if __name__ == "__main__":
    main()
