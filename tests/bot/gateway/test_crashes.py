"""Real processes, killed at awkward moments."""

import asyncio
import os
import resource
import signal
import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from bot.link.paths import HostPaths
from bot.testing.gateway import eventually, is_running
from bot.testing.platform import NotAcknowledged


async def pid_in(file):
    return int(await eventually(lambda: file.exists() and file.read_text()))


async def test_a_killed_gateway_loses_and_repeats_nothing(chat, workspace, latch):
    await chat.start(as_process=True)
    running = await chat.owner.say(f"echo 1 >> log; echo before; {latch.wait}; echo after")
    await running.until("before")
    await chat.owner.send("echo 2 >> log; echo second")
    await chat.owner.send("echo 3 >> log; echo third")
    host = chat.gateway.host_pid
    await chat.kill()
    await chat.start()
    latch.open()
    assert "before\nafter" in await running.until_done()
    await (await chat.sees("third")).until_done()
    assert (workspace / "log").read_text() == "1\n2\n3\n"
    assert len(chat.stage.shown) == 3
    assert chat.gateway.host_pid == host


async def test_a_result_outlives_both_the_gateway_and_the_host(chat, latch):
    card = await chat.owner.say(f"echo begun; {latch.wait}; echo kept")
    await card.until("begun")
    await chat.gateway.stop("gateway")
    latch.open()
    await eventually(lambda: list(HostPaths(chat.gateway.state_dir).events.glob("*.json")))
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await chat.start()
    await card.until_done()
    assert "Done" in card
    assert "kept" in card


async def test_a_killed_host_is_replaced_and_only_a_person_continues(chat, workspace, latch):
    card = await chat.owner.say(f"echo $$ > pid; echo ran >> log; echo begun; {latch.wait}")
    await card.until("begun")
    queued = await chat.owner.say("echo queued")
    agent = await pid_in(workspace / "pid")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until_done()
    assert "interrupted" in card
    assert "begun" in card
    assert not is_running(agent)
    assert "Done" in await queued.until_done()
    assert (workspace / "log").read_text() == "ran\n"

    latch.open()
    await card.click("Continue")
    await card.until("Continued by")
    await chat.stage.until(lambda: len(chat.having("Done")) == 2)
    assert "no interrupted turn" in await chat.owner.say("/continue")
    assert (workspace / "log").read_text() == "ran\nran\n"


@pytest.mark.usefixtures("asking")
async def test_a_request_and_its_buttons_outlive_the_gateway(chat):
    card = await (await chat.owner.say("echo allowed")).until("Waiting for approval")
    await chat.restart()
    await card.click("Allow")
    assert "Done" in await card.until_done()


@pytest.mark.platforms("slack")
async def test_sigterm_spares_the_host_and_stop_ends_everything(chat, workspace):
    await chat.start(as_process=True)
    card = await chat.owner.say("echo $$ > pid; sleep 600")
    agent = await pid_in(workspace / "pid")
    await chat.gateway.signal(signal.SIGTERM)
    assert is_running(agent)

    await chat.start(as_process=True)
    stop = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "stop", "--now", "--config", chat.gateway.config),
        env=chat.gateway.environ,
    )
    assert await stop.wait() == 0
    assert await chat.gateway.process.wait() == 0
    assert chat.gateway.host_pid is None
    assert not is_running(agent)
    assert "Interrupted" in card


@pytest.mark.every_platform
async def test_a_redelivery_after_a_restart_is_no_second_turn(chat, workspace):
    message = await chat.owner.send("echo ran >> log; echo answered")
    await (await chat.sees("answered")).until_done()
    await chat.restart()
    await chat.stage.redeliver(message)
    await chat.owner.ask("true")
    assert (workspace / "log").read_text() == "ran\n"


@pytest.mark.every_platform
async def test_an_event_that_cannot_be_committed_is_not_acknowledged(chat, workspace):
    await chat.start()
    chat.stage.ack_patience = 5
    with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as other:
        other.execute("CREATE TRIGGER full BEFORE INSERT ON inbox BEGIN SELECT abs(-1 << 63); END")
        with pytest.raises(NotAcknowledged) as refused:
            await chat.owner.send("echo ran >> log; echo answered")
        other.execute("DROP TRIGGER full")
    await chat.stage.redeliver(refused.value.message)
    await chat.sees("answered")
    assert (workspace / "log").read_text() == "ran\n"


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark")  # A Telegram bot cannot look for its post.
async def test_a_gateway_killed_in_the_middle_of_a_post_does_not_post_again(chat, latch):
    await chat.start(as_process=True)
    chat.simulator.fail("post", "hang")
    card = await chat.owner.say(f"{latch.wait}; echo once")
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    latch.open()
    assert "once" in await card.until_done()
    assert len(chat.stage.shown) == 1


@pytest.mark.platforms("slack")
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sets another process's limits")
async def test_a_log_that_cannot_be_written_makes_no_flood_of_unmasked_lines(chat):
    await chat.start(as_process=True)
    gateway = chat.gateway.process.pid
    limits = resource.prlimit(gateway, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    await chat.simulator.drop_sockets()
    await eventually(lambda: sum(x.startswith("team: connected") for x in chat.gateway.lines) > 1)
    resource.prlimit(gateway, resource.RLIMIT_FSIZE, limits)
    assert not any("Logging error" in line for line in chat.gateway.lines)


@pytest.mark.platforms("web")
async def test_the_state_is_private_and_has_one_gateway(chat):
    await chat.owner.ask("true")
    assert stat.S_IMODE(chat.gateway.state_dir.stat().st_mode) == 0o700
    second = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", "run", "--config", chat.gateway.config),
        env=chat.gateway.environ,
        stderr=asyncio.subprocess.PIPE,
    )
    _, errors = await second.communicate()
    assert second.returncode == 1
    assert f"another gateway (process {os.getpid()})" in errors.decode()


@pytest.mark.platforms("web")
async def test_a_state_directory_too_deep_for_a_socket_works(chat):
    chat.gateway.state_dir = chat.settings["state_dir"] = chat.gateway.state_dir / ("deep" * 30)
    assert "works" in await chat.owner.ask("echo works")


@pytest.mark.platforms("web")
async def test_a_host_that_cannot_start_is_said_in_the_chat(chat):
    HostPaths(chat.gateway.state_dir).lock.mkdir(parents=True)
    assert "does not start" in await chat.owner.ask("true")
    HostPaths(chat.gateway.state_dir).lock.rmdir()
    assert "mended" in await chat.owner.ask("echo mended")


@pytest.mark.platforms("slack")
async def test_a_host_that_is_told_to_end_skips_no_queued_turn(chat, workspace):
    await (await chat.owner.say("echo begun; sleep 600")).until("begun")
    cards = [await chat.owner.say(f"echo {number} >> log") for number in (2, 3)]
    os.kill(chat.gateway.host_pid, signal.SIGTERM)
    await cards[-1].until_done()
    assert (workspace / "log").read_text() == "2\n3\n"


@pytest.mark.platforms("slack")
async def test_a_killed_hosts_successor_finds_a_process_by_its_session(chat, workspace):
    card = await chat.owner.say("(env -i sleep 600 & echo $! > pid); echo begun; sleep 600")
    await card.until("begun")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until_done()
    assert not is_running(await pid_in(workspace / "pid"))
