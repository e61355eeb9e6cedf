"""`crewline doctor --live`, as a process with no terminal, against the simulators."""

import asyncio
import re
import signal
import sys

import pytest

from bot.testing.platform import PATIENCE

BUTTON = "Press me"
FILE = "crewline-check.txt"

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")


class Doctor:
    def __init__(self, chat, process):
        self.chat, self.process, self.output = chat, process, ""

    async def asks(self):
        """Waits until it asks for the click and the reply."""
        async with asyncio.timeout(2 * PATIENCE):
            while not (found := re.search(r"reply with (\d+)", self.output)):
                line = await self.process.stdout.readline()
                assert line, self.output
                self.output += line.decode()
        self.code = found[1]
        shown = [message for message in self.chat.stage.shown if not message.is_deleted]
        [self.card] = [message for message in shown if BUTTON in message.buttons]
        assert self.code in self.card.text
        files = [message.id for message in shown if FILE in message.files]
        quotes_file = files and "Reply to the file" in self.card.text
        self.thread = files[0] if quotes_file else self.card.thread or self.card.id
        return self

    async def click(self, person=None):
        await self.chat.stage.click((person or self.chat.owner).id, self.card, BUTTON)

    async def reply(self, person=None, text=None, **options):
        sender = (person or self.chat.owner).at(self.card.chat, self.thread)
        return await self.chat.stage.send(
            sender.id, sender.chat, text or self.code, thread=sender.thread, **options
        )

    async def answered(self):
        await self.asks()
        await self.click()
        await self.reply()
        return await self.ends()

    async def ends(self):
        async with asyncio.timeout(2 * PATIENCE):
            self.output += (await self.process.stdout.read()).decode()
            self.status = await self.process.wait()
        rows = re.findall(r"^  (ok|fail|n/a|skip) +([a-z-]+)(?:  |$)", self.output, re.MULTILINE)
        self.rows = {step: outcome for outcome, step in rows}
        assert "Traceback" not in self.output
        return self

    def having(self, outcome):
        return {step for step in self.rows if self.rows[step] == outcome}


@pytest.fixture
async def live(chat):
    started = []
    signal.signal(signal.SIGINT, signal.default_int_handler)

    async def start(*arguments):
        gateway = chat.gateway
        if not gateway.config.exists():
            gateway.configure({"web": False, "bots": {"team": chat.bot}, **chat.settings})
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bot", "doctor", "--live", "--config", gateway.config),
            *map(str, arguments),
            env=gateway.environ,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        started.append(process)
        return Doctor(chat, process)

    yield start
    for process in started:
        if process.returncode is None:
            process.kill()
        await process.communicate()


@pytest.fixture(params=["running", "stopped"])
async def is_running(chat, request):
    await chat.start()  # A catch-up goes back no further than a bot's first start.
    await chat.owner.ask("true")
    if request.param == "stopped":
        await chat.gateway.stop()
    return request.param == "running"


def left(chat):
    """The check's messages that are still there."""
    ours = "doctor --live", "tries a thread"
    shown = chat.stage.shown
    return [it for it in shown if it.files or any(words in it.text for words in ours)]


async def prompts_after_a_restart(chat):
    await chat.gateway.stop()
    await chat.start()
    await chat.owner.ask("echo last")
    return [prompt for (prompt,) in chat.gateway.select("prompt FROM turns ORDER BY seq")]


async def test_every_call_works_and_nothing_is_left(chat, live, is_running):
    sockets = [*chat.simulator.sockets]
    doctor = await (await live()).asks()
    if is_running:
        assert chat.simulator.sockets == sockets
    await doctor.click()
    await doctor.reply(files=[("mine.txt", b"mine")] if chat.stage.platform == "lark" else [])
    await doctor.ends()

    absent = {"history", "catch-up"} if chat.stage.platform == "telegram" else set()
    assert doctor.having("n/a") == absent, doctor.output
    assert len(doctor.having("ok")) == 12 - len(absent), doctor.output
    assert doctor.status == 0
    assert not left(chat)
    assert await prompts_after_a_restart(chat) == ["true", "echo last"]
    assert not chat.having("has ended")
