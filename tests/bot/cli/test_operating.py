"""The commands that operate a running bot, each as a process of its own."""

import asyncio
import json
import os
import plistlib
import signal
import stat
import subprocess
import sys
from importlib.metadata import distribution, version
from pathlib import Path

import pytest
import typer

from bot.cli import state_location, units
from bot.gateway.control_messages import MAX_TEXT, control_socket
from bot.testing.gateway import Gateway, eventually


async def launch(gateway, *arguments):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", *arguments, "--config", gateway.config),
        env=gateway.environ,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


async def crewline(gateway, *arguments, exits=0, typed=""):
    process = await launch(gateway, *arguments)
    output, _ = await process.communicate(typed.encode())
    assert process.returncode == exits, output.decode()
    return output.decode()


@pytest.mark.platforms("slack")
async def test_a_restart_interrupts_no_turn_and_stop_needs_no_valid_file(chat, latch):
    gateway = chat.gateway
    await chat.start(as_process=True)
    card = await (await chat.owner.say(f"echo begun; {latch.wait}; echo after")).until("begun")
    host = gateway.host_pid
    assert "Restarted" in await crewline(gateway, "restart")
    latch.open()
    assert "Done" in await card.until_done()
    assert gateway.host_pid == host
    await eventually(lambda: sum("team: connected" in line for line in gateway.lines) == 2)

    gateway.config.write_text("bots: [\n")
    assert "bot.yaml:" in await crewline(gateway, "restart", exits=2)
    assert "Stopped" in await crewline(gateway, "stop")
    assert await gateway.process.wait() == 0
    assert gateway.host_pid is None


@pytest.mark.platforms("slack")
async def test_status_and_why_tell_what_happens_with_or_without_a_gateway(chat, latch):
    gateway = chat.gateway
    await chat.start(as_process=True)
    group = chat.group()
    await chat.member.at(group).send("a private remark")
    await (await chat.owner.say(f"echo begun; {latch.wait}")).until("begun")
    await chat.owner.say("echo next")
    status = json.loads(await crewline(gateway, "status", "--json"))
    assert status["gateway"] == {"state": "running", "pid": gateway.process.pid}
    assert status["host"] == {"state": "running", "pid": gateway.host_pid}
    assert status["bots"]["team"]["state"] == "connected"
    assert status["turns"] == {"running": 1, "waiting": 0, "queued": 1}
    assert status["version"] == status["gateway_version"] == version("crewline")

    await gateway.signal(signal.SIGKILL)
    said, why = await asyncio.gather(crewline(gateway, "status", exits=3), crewline(gateway, "why"))
    assert "Gateway  not running\nHost     running" in said
    assert "1 running" in said
    assert f"Version  {version('crewline')}\nState" in said
    _, ignored, running, queued = why.splitlines()
    assert ignored.split()[4:] == [group, chat.member.id, "ignored:", "no", "mention"]
    assert running.endswith(": running")
    assert queued.endswith(": queued")
    assert "private" not in why


@pytest.mark.platforms("slack")
async def test_send_posts_once_for_a_key_and_says_what_became_of_it(chat):
    gateway, group = chat.gateway, chat.group()
    await chat.start()
    send = "send", "--chat", group, "--key", "build-7"
    long = "\n\n".join(f"Paragraph {number}. {'word ' * 200}" for number in range(20))
    chat.simulator.fail("post", "server_error")
    assert "Stored" in await crewline(gateway, *send, "--wait", "0", typed=long, exits=4)
    await chat.restart()
    assert "earlier message" in await crewline(gateway, *send, typed=long)
    assert len(chat.stage.shown) > 1
    assert len(chat.having("Paragraph 0.")) == len(chat.having("Paragraph 19.")) == 1

    refused, huge = await asyncio.gather(
        crewline(gateway, "send", "--chat", "C0NOWHERE", "hello", exits=1),
        crewline(gateway, *send, typed="x" * (MAX_TEXT + 1), exits=2),
    )
    assert "Refused" in refused
    assert "channel_not_found" in chat.simulator.refusals.pop()
    assert "200 KB" in huge
    await gateway.stop()
    assert "not stored" in await crewline(gateway, *send, "hello", exits=3)


@pytest.mark.platforms("lark", "web")
async def test_send_reaches_a_person_also_from_a_state_directory_too_deep_for_a_socket(chat):
    gateway = chat.gateway
    gateway.state_dir = chat.settings["state_dir"] = gateway.state_dir / ("deep" * 30)
    await chat.start()
    assert "Delivered" in await crewline(gateway, "send", "--person", chat.owner.id, "It is built")
    await chat.sees("It is built")
    assert stat.S_IMODE(control_socket(gateway.state_dir).stat().st_mode) == 0o600


async def test_logs_are_followed_across_a_rotation(tmp_path):
    gateway = Gateway(tmp_path)
    gateway.configure({})
    gateway.state_dir.mkdir()
    log = gateway.state_dir / "gateway.log"
    log.write_text("one\ntwo\n")
    process = await launch(gateway, "logs", "--lines", "1", "--follow")
    try:
        assert await process.stdout.readline() == b"two\n"
        with log.open("a") as file:
            file.write("three\n")
        log.rename(log.with_suffix(".log.1"))
        log.write_text("four\n")
        assert await process.stdout.readexactly(11) == b"three\nfour\n"
    finally:
        process.terminate()
        await process.communicate()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("max_running: many\nstate_dir: here", "here"),
        ("bots: [\nstate_dir: 'my state'  # a comment\n", "my state"),
        ("state_dir: ${PLACE}/state\nweb: ${UNSET_FOR_THIS_TEST}", "there/state"),
        ("bots: [\nstate_dir: ${UNSET_FOR_THIS_TEST:-here}", "here"),
        ("bots:\n\twork: {}", "state"),
        ("state_dir: ${UNSET_FOR_THIS_TEST}", None),
        ("state_dir: one\nstate_dir: two", None),
        ("state_dir: [one]", None),
        ("{web: false, state_dir: one", None),
    ],
)
def test_the_state_directory_is_told_from_a_wrong_file_or_not_at_all(tmp_path, text, expected):
    (config := tmp_path / "bot.yaml").write_text(text)
    (tmp_path / ".env").write_text("PLACE=there")
    if expected:
        assert state_location.state_dir(config) == tmp_path / expected
    else:
        with pytest.raises(typer.Exit):
            state_location.state_dir(config)


async def test_a_service_is_written_without_secrets_and_removed(tmp_path):
    gateway = Gateway(tmp_path / "50% of $HOME")
    gateway.environ["API_KEY"] = "made-up-secret"
    gateway.configure({"agents": {"claude": {"env": {"KEY": "${API_KEY}"}}}})
    said = await crewline(gateway, "service", "install", "--manager", "systemd")
    assert "systemctl --user enable --now crewline.service" in said
    assert "API_KEY is not set" in said
    file = gateway.home / ".config/systemd/user/crewline.service"
    unit = file.read_text()
    assert f'run --config "{tmp_path}/50%% of $HOME/bot.yaml"\n' in unit
    assert "Environment=PATH=/usr/bin:/bin\n" in unit
    assert "made-up-secret" not in unit
    await crewline(gateway, "service", "uninstall", "--manager", "systemd")
    assert not file.exists()


def test_launchd_is_told_of_no_failure_when_the_file_is_wrong(tmp_path):
    gateway = Gateway(tmp_path / 'a "b" & $c')
    gateway.configure({"max_running": "many"})
    launch = units.ServiceSpec(python=sys.executable, config=gateway.config, search_path=os.defpath)
    job = plistlib.loads(units.Launchd("crewline").render(launch).encode())
    ended = subprocess.run(job["ProgramArguments"], env=gateway.environ, capture_output=True)
    assert ended.returncode == 0
    assert f"{gateway.config}:2: max_running" in ended.stderr.decode()


def test_a_path_cannot_add_a_line_to_a_unit():
    with pytest.raises(units.Unwritable):
        units.ServiceSpec(python="/bin/python", config=Path("/a\nUser=root"), search_path="/bin")


async def test_status_tells_that_the_gateway_predates_an_upgrade(site):
    ours = distribution("crewline")
    (info := site.home / "crewline.dist-info").mkdir()
    (info / "entry_points.txt").write_text(ours.read_text("entry_points.txt"))
    (info / "METADATA").write_text("Name: crewline\nVersion: 1.0\n")
    site.environ["PYTHONPATH"] = str(site.home)
    site.configure({"web": {"listen": "127.0.0.1:0"}})
    await site.spawn()
    await site.printed("web: open")
    (info / "METADATA").write_text("Name: crewline\nVersion: 2.0\n")
    text = await crewline(site, "status")
    assert "Version  2.0\n         the gateway runs 1.0; `crewline restart`" in text


async def test_status_understands_a_gateway_that_tells_no_version(site):
    async def describe(reader, writer):
        await reader.readline()
        writer.write(b'{"pid": 1, "started_at": 0, "bots": {}}\n')
        writer.close()

    site.configure({})
    site.state_dir.mkdir()
    async with await asyncio.start_unix_server(describe, control_socket(site.state_dir)):
        assert "the gateway runs an older version" in await crewline(site, "status")
