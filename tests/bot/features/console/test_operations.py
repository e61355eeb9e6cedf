import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from bot.features.console import health
from bot.testing.platform import PATIENCE

pytestmark = pytest.mark.platforms("slack")

UP, DOWN = (200, {"status": "up"}), (503, {"status": "down"})


@pytest.fixture
def becomes(console, monkeypatch):
    monkeypatch.setattr(health, "FRESH_FOR", 0)

    async def wait(expected):
        async with asyncio.timeout(PATIENCE):
            while await console.call("GET", "/healthz", key="") != expected:
                await asyncio.sleep(0.05)

    return wait


async def test_healthz_is_down_while_the_host_or_the_database_is(
    chat, console, becomes, monkeypatch
):
    chat.settings["alerts"]["host_silent_after"] = 0.3
    await becomes(UP)
    [host] = (await console.get("overview"))["hosts"]
    assert host["state"] == "idle"
    await chat.owner.ask("true")
    os.kill(chat.gateway.host_pid, signal.SIGSTOP)
    try:
        await becomes(DOWN)
        overview = await console.get("overview")
        assert overview["hosts"][0]["state"] == "silent"
        assert [alert["kind"] for alert in overview["alerts"]] == ["host_silent"]
    finally:
        os.kill(chat.gateway.host_pid, signal.SIGCONT)
    await becomes(UP)
    monkeypatch.setattr(health, "DEADLINE", 0.2)
    with closing(sqlite3.connect(chat.gateway.state_dir / "crewline.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        await becomes(DOWN)
    await becomes(UP)


async def test_healthz_is_down_while_a_bot_is_refused(chat, console, becomes):
    chat.settings["bots"] = {"team": chat.bot, "broken": {**chat.bot, "bot_token": "xoxb-wrong"}}
    await becomes(DOWN)
    states = {state["name"]: state["state"] for state in (await console.get("overview"))["bots"]}
    assert states == {"web": "connected", "team": "connected", "broken": "refused"}
    chat.simulator.refusals.clear()


async def test_a_scraper_has_a_token_that_opens_nothing_else(chat, console):
    await chat.owner.ask("true")
    await chat.owner.ask("false")
    await (await chat.owner.say("sleep 600")).until("Working")

    async def token(*options):
        argv = [sys.executable, "-m", "bot", "token", "create", "--config", chat.gateway.config]
        run = {"env": chat.gateway.environ, "text": True}
        return (await asyncio.to_thread(subprocess.check_output, [*argv, *options], **run)).strip()

    scraper, script = await token("scraper", "--metrics"), await token("ci", "--all-chats")
    status, body = await console.call("GET", "/metrics", key=scraper, headers={"Host": "proxy"})
    samples = {
        (sample.name.removeprefix("crewline_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(body.decode())
        for sample in family.samples
    }
    assert status == 200
    assert samples["turns_total", "sh", "team", "done"] == 1
    assert samples["turns_total", "sh", "team", "failed"] == 1
    assert samples["turns_unfinished", "running"] == 1
    assert samples["turn_duration_seconds_count",] == 2
    assert (
        samples["healthy",] == samples["bot_connected", "team"] == samples["host_up", "local"] == 1
    )
    assert (await console.call("GET", "/metrics"))[0] == 200
    assert (await console.call("GET", "/metrics", key=script))[0] == 403
    assert (await console.call("GET", "/api/sessions", key=scraper))[0] == 401
    assert (await console.call("POST", "/api/turns", key=scraper, json={"text": "id"}))[0] == 403
