"""`crewline ask` and `crewline token`, each as a process of its own."""

import asyncio
import json
import os
import signal
import sys
from subprocess import PIPE

import pytest

from bot.testing.gateway import Gateway, eventually

pytestmark = pytest.mark.platforms("slack")


async def launch(gateway, *arguments, stdin=PIPE, **environ):
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "bot", *arguments),
        env=gateway.environ | environ,
        cwd=gateway.config.parent,
        stdin=stdin,
        stdout=PIPE,
        stderr=PIPE,
    )


async def crewline(gateway, *arguments, exits=0, typed="", **environ):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:  # Before the start: the command looks only once.
        pipe.write(typed.encode())
    with os.fdopen(reading, "rb") as pipe:
        process = await launch(gateway, *arguments, stdin=pipe, **environ)
    output, errors = await process.communicate()
    assert process.returncode == exits, errors.decode()
    return output.decode(), errors.decode()


async def test_ask_needs_no_set_up_and_tells_the_outcome_by_its_status(chat, outside):
    gateway = chat.gateway
    await chat.start()
    done, failed, slow, data = await asyncio.gather(
        crewline(gateway, "ask", typed="echo 你好"),
        crewline(gateway, "ask", "echo half; echo why >&2; exit 9", exits=1, typed="unread"),
        crewline(gateway, "ask", "sleep 600", "--timeout", "0", "--json", exits=4),
        crewline(gateway, "ask", "cat", "-", typed="data", exits=2),
    )
    assert done == ("你好\n", "")
    assert failed[0] == "half\n"
    assert "Standard input is not sent" in failed[1]
    assert "why\nThe agent ended with exit status 9" in failed[1]
    assert json.loads(slow[0])["finished"] is False
    assert "takes a text and no data" in data[1]


async def test_ask_waits_out_a_killed_gateway_and_a_signal_stops_its_turn(chat, workspace, latch):
    gateway, where = chat.gateway, ("--chat", chat.group())
    await chat.start(as_process=True)
    patient = await launch(gateway, "ask", *where, f"echo a >> runs; {latch.wait}; echo after")
    hasty = await launch(gateway, "ask", *where, "echo $((1 + 1))gun; sleep 600")
    card = await chat.sees("2gun")
    await eventually((workspace / "runs").exists)
    await gateway.signal(signal.SIGKILL)
    await chat.start()
    latch.open()
    assert await patient.communicate() == (b"after\n", b"")
    assert (patient.returncode, (workspace / "runs").read_text()) == (0, "a\n")
    hasty.terminate()
    await hasty.communicate()
    assert hasty.returncode == 130
    await card.until("Stopped by cli:local")


async def test_a_token_is_made_before_the_first_start_and_revoked_while_it_runs(
    chat, outside, tmp_path
):
    gateway, elsewhere = chat.gateway, Gateway(tmp_path / "elsewhere")
    gateway.configure({"bots": {"team": chat.bot}})
    (token, _), (_, absent) = await asyncio.gather(
        crewline(gateway, "token", "create", "ci", "--chat", outside.chat, "--expires", "90d"),
        crewline(gateway, "ask", "true", exits=3),
    )
    assert "no gateway runs" in absent
    remote = {"CREWLINE_TOKEN": token, "CREWLINE_URL": await outside.url()}
    (answer, _), (_, refusal), (listing, _) = await asyncio.gather(
        crewline(elsewhere, "ask", "echo far", **remote),
        crewline(gateway, "ask", "--chat", "C0OTHER", "true", CREWLINE_TOKEN=token, exits=7),
        crewline(gateway, "token", "list"),
    )
    assert answer == "far\n"
    assert "may only use the chat" in refusal
    assert f"bot=team chats={outside.chat} role=member" in listing
    assert token.strip() not in listing
    await crewline(gateway, "token", "revoke", "ci")
    assert (await outside.ask(token.strip(), "true"))[0] == 401
