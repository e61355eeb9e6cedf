"""Work that kills the gateway is set aside, and work that is merely there when it dies is not."""

import signal
import sys
from contextlib import suppress

import pytest

from bot.core.crash_guard import MAX_STRIKES, CrashGuard
from bot.testing.gateway import eventually
from bot.testing.platform import NotAcknowledged

pytestmark = pytest.mark.platforms("slack")

POISONED = """
import asyncio, os, re, resource, runpy
from bot.core import crash_guard
from bot.core import zones
from bot.router import new_places
from bot.sessions import reports

def freeze(*_, **__):
    print("frozen", flush=True)
    re.match("(a+)+b", "a" * 99)

async def crash():
    os.abort()

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
crash_guard.FROZEN_AFTER = 0.01
{}
runpy.run_module("bot", run_name="__main__")
"""
CASES = {
    "event": ("new_places.admit = freeze", "echo hi"),
    "job": ("zones.of_person = lambda *_: asyncio.gather(crash())", "/schedule in 1h true"),
    "report": ("reports._finish = freeze", "true"),
}


@pytest.mark.occasional
@pytest.mark.parametrize("case", CASES)
async def test_work_that_kills_the_gateway_twice_is_set_aside(chat, case):
    async def until_poisoned():
        await (gateway.process.wait() if case == "job" else gateway.printed("frozen"))

    poison, text = CASES[case]
    gateway, chat.settings["alerts"]["mute"] = chat.gateway, ["load", "memory", "disk"]
    argv = sys.executable, "-c", POISONED.format(poison), "run", "--config", gateway.config
    await chat.start(argv=argv)
    with suppress(NotAcknowledged):
        await chat.member.send(text)
    await until_poisoned()
    await gateway.signal(signal.SIGKILL)
    await gateway.spawn(argv)
    await until_poisoned()  # On a busy machine, a traceback may come before the poison.
    traceback = gateway.state_dir / "crash_traceback"
    await eventually(lambda: traceback.exists() and "<string>" in traceback.read_text())
    await gateway.signal(signal.SIGKILL)

    await chat.start()
    await chat.sees("set aside", where=chat.member.chat)
    await chat.sees("crashed or froze", where=chat.owner.chat)
    assert "Done" in await chat.member.ask("true")


async def test_sudden_deaths_convict_only_when_they_keep_coming(tmp_path):
    file = tmp_path / "crash_guard"
    for deaths in range(MAX_STRIKES + 1):
        (guard := CrashGuard()).open(tmp_path)
        assert not guard.suspect(b"another").strikes
        suspect = guard.suspect(b"event")
        assert suspect.is_convicted == (deaths == MAX_STRIKES)
        with suspect.in_transaction():
            left_by_a_kill = file.read_bytes()
        file.write_bytes(left_by_a_kill)


async def test_a_job_that_waits_is_not_blamed_for_kills(chat):
    chat.stage.fail("download", *["hang"] * MAX_STRIKES)
    await chat.start(as_process=True)
    await chat.owner.send("cat .crewline-uploads/*/a.txt #", files=[("a.txt", b"content")])
    for attempt in range(1, MAX_STRIKES + 1):
        await eventually(lambda attempt=attempt: chat.stage.faults_met["hang"] == attempt)
        await chat.gateway.signal(signal.SIGKILL)
        await chat.start(as_process=attempt < MAX_STRIKES)
    await chat.sees("content")
