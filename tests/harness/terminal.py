"""Runs the command that `/terminal` shows, as a person would."""

import asyncio
import contextlib
import fcntl
import json
import os
import pty
import re
import struct
import termios
from pathlib import Path

import psutil

from bot.testing.gateway import eventually


def trust(chat, workspace):
    """Answer what the agents ask in a terminal the first time, as their user has long done."""
    home, project = chat.gateway.home, {"hasTrustDialogAccepted": True}
    state = {"hasCompletedOnboarding": True, "projects": {str(workspace): project}}
    (home / ".claude.json").write_text(json.dumps(state))


async def terminal_command(chat):
    return re.search(r"\S+ terminal --.*", (await chat.owner.say("/terminal")).text)[0]


class Terminal:
    """A command on a real terminal."""

    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.shown = ""
        self.resize(40, 120)

    def resize(self, rows, columns):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def type(self, text):
        os.write(self.ours, text.encode())

    def read(self):
        self.shown += os.read(self.ours, 2**16).decode(errors="replace")

    @contextlib.asynccontextmanager
    async def running(self, command, env):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        process = await asyncio.create_subprocess_shell(
            f"exec setsid --ctty {command}", env=env | {"TERM": "xterm"}, **streams
        )
        asyncio.get_running_loop().add_reader(self.ours, self.read)
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
            asyncio.get_running_loop().remove_reader(self.ours)
            os.close(self.ours)
            os.close(self.theirs)

    def holders(self, process):
        """Those of a command's processes that hold this terminal, and so could type into it."""
        ours, found = os.fstat(self.theirs), set()
        for one in (first := psutil.Process(process.pid), *first.children(recursive=True)):
            with contextlib.suppress(OSError):
                opened = map(os.stat, Path(f"/proc/{one.pid}/fd").iterdir())
                found |= {one.pid for file in opened if os.path.samestat(file, ours)}
        return found

    @property
    def letters(self):
        """What it has shown, however the cursor got from word to word."""
        return re.sub(r"\x1b\[[\d;?<> $]*[a-zA-Z]|\s", "", self.shown)

    def has(self, text):
        return "".join(text.split()) in self.letters

    async def shows(self, text):
        try:
            await eventually(lambda: self.has(text))
        except TimeoutError:
            raise AssertionError(f"{text!r} is not in {self.letters[-1400:]!r}") from None

    async def enter(self, *, until):
        """An agent ignores an Enter that comes right after a text, or with a dialog just drawn."""
        for _ in range(20):
            self.type("\r")
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(eventually(lambda: self.has(until)), 0.5)
                break
        await self.shows(until)
