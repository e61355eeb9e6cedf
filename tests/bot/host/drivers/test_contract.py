"""One contract for every real agent CLI. The tests are long, because the agents start slowly."""

import asyncio
import base64
import os
import signal

import psutil
import pytest

from bot.testing.gateway import eventually, is_running
from bot.testing.model import Refuse, Say

pytestmark = [pytest.mark.platforms("web"), pytest.mark.timeout(300)]

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAA"
    "DUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)


@pytest.fixture(params=["claude", "codex", "opencode", "kimi", "gemini"])
def rig(request, use_agent):
    return use_agent(request.param)


async def test_one_process_streams_asks_sees_and_uses_our_tools(chat, rig, model, workspace):
    [section] = chat.settings["agents"].values()
    section["instructions"] = "Answer like a lighthouse keeper."
    more = asyncio.Event()
    model.script("cue-allow", rig.shell("mkdir allowed"), Say("It is made", more, ", enjoy."))
    card = await (await chat.owner.say("cue-allow")).until("Waiting for approval")
    assert "mkdir allowed" in card
    assert not (workspace / "allowed").exists()
    await card.click("Always allow")
    await card.until("It is made")
    assert "mkdir allowed" in card
    assert "mkdir *" in card
    more.set()
    assert "It is made, enjoy." in await card.until_done()
    assert "Done" in card
    assert "tokens" in card
    assert model.heard("lighthouse keeper")

    (workspace / "allowed").rmdir()
    model.script("cue-again", rig.shell("mkdir allowed"), Say("Again."))
    assert "Again." in await chat.owner.ask("cue-again")
    assert (workspace / "allowed").is_dir(), "the remembered rule matched"

    model.script("cue-deny", rig.write(workspace / "denied.txt", "a new line\n"), Say("Left it."))
    card = await (await chat.owner.say("cue-deny")).until("Waiting for approval")
    assert "+a new line" in card
    await (await card.click("Deny")).until_done()
    assert "Done" in card
    assert not (workspace / "denied.txt").exists()

    model.script("cue-image", Say("A red dot."))
    card = await chat.owner.say("cue-image", files=[("dot.png", base64.b64decode(PNG))])
    assert "A red dot." in await card.until_done()
    assert "image/" in model.heard("cue-image")

    (workspace / "结果.csv").write_text("a,b")
    model.script("cue-send", rig.ours("send_file", {"path": "结果.csv"}), Say("Sent."))
    assert "Sent." in await chat.owner.ask("cue-send")
    assert await chat.file("结果.csv") == b"a,b"


async def test_it_is_stopped_killed_and_switched_and_keeps_its_context(chat, rig, model, workspace):
    [section] = chat.settings["agents"].values()
    section["permissions"] = "auto"
    model.script("cue-slow", rig.shell("echo $$ > pid; sleep 600"))
    card = await chat.owner.say("cue-slow, and the password is swordfish")
    await eventually(lambda: (workspace / "pid").exists())
    shells = [p.pid for p in psutil.Process(chat.gateway.host_pid).children(recursive=True)]
    await (await card.click("Stop")).until_done()
    assert "Stopped" in card
    assert not any(map(is_running, shells))

    model.script("cue-essay", Say("Once upon", asyncio.Event()))
    card = await (await chat.owner.say("cue-essay")).until("Once upon")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until("Interrupted")

    await chat.owner.say(f"/model {rig.other_model}")
    model.script("cue-recall", Say("I remember."))
    card = await chat.owner.ask("cue-recall")
    assert "I remember." in card
    assert "Once upon" not in card, "a replayed history is not the answer"
    assert "swordfish" in model.heard("cue-recall")
    assert rig.other_model_as_sent in model.heard("cue-recall")

    model.script("cue-refused", Refuse(401, "invalid api key"))
    assert "not logged in" in await chat.owner.ask("cue-refused")
