"""Stopping in order, and restarting onto other code."""

import asyncio
import json
import os
import re
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from bot.testing.gateway import eventually, is_running

ROOT = Path(__file__).parents[3]


async def crewline(gateway, *arguments):
    argv = sys.executable, "-P", "-m", "bot", *arguments, "--config", gateway.config
    return await asyncio.create_subprocess_exec(
        *argv, env=gateway.environ, stdout=asyncio.subprocess.PIPE
    )


@pytest.fixture(autouse=True)
def patient(chat):
    chat.settings["shutdown_grace"] = "10m"


async def test_a_running_turn_finishes_and_the_queue_waits(chat, workspace, latch):
    card = await (await chat.owner.say(f"echo begun; {latch.wait}; echo after")).until("begun")
    queued = await chat.owner.say("echo ran >> log")
    stopping = asyncio.create_task(chat.gateway.stop(now=False))
    await eventually(lambda: any("for 1 running turn" in line for line in chat.gateway.lines))
    latch.open()
    await stopping
    await card.until("after")
    assert not (workspace / "log").exists()
    await chat.start()
    assert "Done" in await card.until_done()
    assert "Done" in await queued.until_done()
    assert (workspace / "log").read_text() == "ran\n"


@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("asking")
async def test_while_stopping_a_request_can_be_allowed_and_a_message_is_told_to_wait(chat):
    card = await (await chat.owner.say("echo allowed")).until("Waiting for approval")
    stopping = asyncio.create_task(chat.gateway.stop(now=False))
    await eventually(lambda: any("Stopping" in line for line in chat.gateway.lines))
    assert "is started again" in await chat.member.say("echo later")
    await card.click("Allow")
    await stopping
    assert "Done" in card


@pytest.mark.platforms("slack")
@pytest.mark.parametrize("ended_by", ["the deadline", "a second Ctrl-C"])
async def test_a_turn_that_does_not_finish_is_interrupted_and_reaped(chat, workspace, ended_by):
    if ended_by == "the deadline":
        chat.settings["shutdown_grace"] = 0.2
    await chat.start(as_process=True)
    card = await (await chat.owner.say("echo $$ > pid; echo begun; sleep 600")).until("begun")
    chat.gateway.process.send_signal(signal.SIGINT)
    await chat.gateway.printed("Stopping")
    if ended_by == "a second Ctrl-C":
        chat.gateway.process.send_signal(signal.SIGINT)
    assert await chat.gateway.process.wait() == 0
    assert "Interrupted" in card
    assert not is_running(int((workspace / "pid").read_text()))


@pytest.mark.platforms("slack")
async def test_a_host_on_its_own_finishes_its_turn_too(chat, latch):
    card = await (await chat.owner.say(f"echo begun; {latch.wait}; echo after")).until("begun")
    await chat.gateway.stop("gateway")
    stop = await crewline(chat.gateway, "stop")
    assert b"Waiting for running turns" in await stop.stdout.readline()
    latch.open()
    assert (await stop.communicate())[0] == b"Stopped.\n"
    assert chat.gateway.host_pid is None
    await chat.start()
    assert "Done" in await card.until_done()


@pytest.fixture
def installed(chat, tmp_path):
    """A copy of the product, which the gateway and its hosts run."""
    for package in ("bot", "connectors", "storage"):
        shutil.copytree(ROOT / package, tmp_path / "site" / package)
    chat.gateway.environ["PYTHONPATH"] = str(tmp_path / "site")
    return tmp_path / "site"


def upgrade(site, *, link):
    """Old and new modules of the host do not fit together, and a command's answer is marked."""
    for file in site.glob("bot/host/**/*.py"):
        file.write_text(file.read_text().replace("ToolError", "ToolFailure"))
    main = site / "bot/host/__main__.py"
    main.write_text(f"import os\nos.environ['LC_RELEASE'] = 'new'\n{main.read_text()}")
    if link:
        messages = site / "bot/link/messages.py"
        messages.write_text(re.sub(r"\nVERSION = ", r"\g<0>1 + ", messages.read_text()))


@pytest.mark.platforms("slack")
async def test_a_job_keeps_a_host_that_has_no_gateway_and_is_outdated(chat, installed, latch):
    server = installed / "bot/host/server.py"
    server.write_text(re.sub(r"IDLE_EXIT_AFTER = .*", "IDLE_EXIT_AFTER = 1", server.read_text()))
    chat.use_puppet()
    chat.settings["agents"]["puppet"]["permissions"] = "auto"
    await chat.start(as_process=True)
    job = {"command": f"{latch.wait}; sleep 3; rm go; {latch.wait}; exit 4"}
    await chat.owner.ask(f"call start_job {json.dumps(job)}")
    old_host = chat.gateway.host_pid
    await chat.kill()
    latch.open()
    await eventually(lambda: not (chat.workspace / "go").exists())
    upgrade(installed, link=False)
    await chat.start(as_process=True)
    await chat.owner.ask("hello")
    latch.open()
    await (await chat.sees("exit status 4")).until_done()
    await eventually(lambda: not is_running(old_host))


@pytest.mark.platforms("slack")
@pytest.mark.parametrize("link", [True, False], ids=["another link", "the same link"])
async def test_a_restart_onto_newer_code_interrupts_no_turn(chat, tmp_path, installed, link):
    # The turn is held in its checkout's set-up, so the old host has yet to start its first agent.
    git = "git init -q; git -c user.name=a -c user.email=a@example.com commit -qm a --allow-empty"
    await (await asyncio.create_subprocess_shell(git, cwd=chat.workspace)).wait()
    setup = f"touch {tmp_path}/begun; until [ -e {tmp_path}/go ]; do sleep 0.02; done"
    chat.settings["workspaces"]["work"] |= {"worktrees": True, "setup": setup}
    said = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Hello."}}
    script = {"greet": [{"update": said}, {"result": {"stopReason": "end_turn"}}]}
    (tmp_path / "script").write_text(json.dumps(script))
    agent = [sys.executable, ROOT / "tests/bot/host/drivers/acp/fake_agent.py", tmp_path]
    chat.settings["agents"]["acp"] = {"driver": "acp", "command": agent}
    chat.settings["default_agent"] = "acp"
    await chat.start(as_process=True)
    card = await chat.owner.say("greet")
    await eventually((tmp_path / "begun").exists)
    old_host = chat.gateway.host_pid

    upgrade(installed, link=link)
    assert (await (await crewline(chat.gateway, "restart")).communicate())[0] == b"Restarted.\n"
    assert chat.gateway.host_pid == old_host
    (tmp_path / "go").touch()
    assert "Done" in await card.until_done()
    assert "Hello." in card
    await eventually(lambda: not is_running(old_host))
    await chat.member.say("/agent sh")
    assert "release new" in await chat.member.ask("echo release $LC_RELEASE")


@pytest.mark.platforms("slack")
async def test_an_upgrade_without_a_restart_is_said(chat, installed):
    await chat.start(as_process=True)
    upgrade(installed, link=True)
    assert "crewline restart" in await chat.owner.ask("true")


@pytest.fixture
def slow_exit(chat, tmp_path):
    """A host lingers for three seconds after it has closed its link, as on a busy machine."""
    (tmp_path / "slow").mkdir()
    (tmp_path / "slow/sitecustomize.py").write_text(
        "import atexit, sys, time\n"
        "atexit.register(lambda: 'bot.host.server' in sys.modules and time.sleep(3))\n"
    )
    chat.gateway.environ["PYTHONPATH"] = str(tmp_path / "slow")


@pytest.mark.cold
@pytest.mark.platforms("slack")
@pytest.mark.usefixtures("slow_exit")
@pytest.mark.parametrize("waiter", ["a stop", "the next host", "the next gateway"])
async def test_a_host_that_is_slow_to_exit_is_waited_for(chat, waiter):
    assert "Done" in await chat.owner.ask("true")
    host = chat.gateway.host_pid
    if waiter == "a stop":
        await chat.gateway.stop()
        assert chat.gateway.host_pid is None
        return
    if waiter == "the next gateway":
        await chat.gateway.stop("gateway")
    os.kill(host, signal.SIGTERM)
    await eventually(lambda: not psutil.Process(host).net_connections("unix"))
    if waiter == "the next gateway":
        await chat.start()
    assert "Done" in await chat.owner.ask("true")
