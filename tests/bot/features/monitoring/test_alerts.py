"""What the owners are told, once, and how they learn that it is over."""

import os
import signal

import psutil
import pytest

from bot.testing.gateway import eventually
from bot.testing.lark import LarkSimulator
from bot.testing.model import Refuse, Say

on_slack = pytest.mark.platforms("slack")
with_people = pytest.mark.platforms("slack", "lark", "telegram")
CALM = {"memory_percent": 100, "load_per_core": 1000, "disk_percent": 100, "every_seconds": 0.05}


@pytest.fixture(autouse=True)
def alerts(chat):
    chat.settings["alerts"] = {"overload": dict(CALM)}
    return chat.settings["alerts"]


async def test_an_overload_names_the_heaviest_is_told_once_and_recovers(chat, alerts, latch):
    running = await chat.owner.say(f"echo begun; {latch.wait}")
    await running.until("begun")
    alerts["overload"] |= {"memory_percent": 0.01, "critical_memory_percent": 100}
    await chat.restart()
    alert = await chat.sees("Overload: memory")
    assert "MiB" in alert
    assert "sh  echo begun" in alert

    await chat.restart()
    assert "memory" in await chat.owner.say("/alerts")
    await alert.click(next(button for button in alert.buttons if button.startswith("Stop")))
    assert "Stopped" in await running.until_done()

    alerts["overload"] = CALM
    await chat.restart()
    await chat.sees("Memory is back below")
    await alert.until("Over, after")
    assert not alert.buttons
    assert len(chat.having("of the memory is in use")) == 2, "the alert, and the listing"
    assert "No alert is open" in await chat.owner.say("/alerts")


@on_slack
async def test_in_critical_memory_only_agents_that_run_already_get_turns(chat, alerts, claude):
    await chat.member.ask("warm me up")
    alerts["overload"] |= {"memory_percent": 0.01, "critical_memory_percent": 0.01}
    await chat.restart()
    alert = await chat.sees("Overload: memory")
    waiting = await (await chat.owner.say("a new agent")).until("until the machine has memory")
    assert "Done" in await chat.member.ask("still here")

    await alert.click("Suspend idle sessions")
    await eventually(lambda: not psutil.Process(chat.gateway.host_pid).children())
    assert "Queued" in waiting
    alerts["overload"] = CALM
    await chat.restart()
    assert "Done" in await waiting.until_done()


@on_slack
async def test_a_muted_alert_is_listed_and_told_when_it_is_unmuted(chat, alerts):
    assert "Name one of these" in await chat.owner.say("/alerts mute dsik")
    assert chat.spelled("/alerts [mute|unmute]") in await chat.owner.say("/alerts mute disk soon")
    assert "muted for 2 h" in await chat.owner.say("/alerts mute disk 2h")
    alerts["overload"] |= {"disk_percent": 0.001, "load_per_core": 1e-9}
    await chat.restart()
    alert = await (await chat.sees("Overload: load")).click("Mute for a day")
    await alert.click("Mute for a day")
    await chat.sees(f"@{chat.owner.id} has already muted")
    assert "% full" in await chat.sees("`load` is muted for 1 d")
    assert not chat.having("Overload: disk")
    await chat.owner.send("/alerts unmute all")
    await chat.sees("Overload: disk")


@on_slack
async def test_a_logged_out_agent(chat, claude, model):
    model.script("knock", Refuse(401, "invalid x-api-key"))
    for _ in range(2):
        await chat.member.ask("/new knock")
    assert "claude is not logged in" in await chat.sees("logged out", where=chat.owner.chat)
    model.script("hello", Say("Hi."))
    await chat.member.ask("/new hello")
    await chat.sees("claude works again")
    assert len(chat.having("claude is not logged in")) == 1


@with_people
async def test_an_agent_that_cannot_start(chat):
    chat.settings["agents"]["sh"]["command"] = ["no-such-program"]
    await chat.member.ask("hello")
    assert "no-such-program" in await chat.sees("An agent cannot start", where=chat.owner.chat)


@on_slack
async def test_an_agent_that_keeps_crashing(chat):
    chat.settings["agents"] = {"a": {"driver": "claude", "command": ["false"], "retry_after": 0}}
    await chat.member.ask("hello")
    await chat.sees("An agent keeps crashing", where=chat.owner.chat)


@on_slack
async def test_a_bot_that_is_down_is_told_of_through_another_and_when_it_is_back(chat):
    async with LarkSimulator() as lark:
        other = {**lark.settings(), "owners": [lark.person("owner")]}
        team = {**chat.bot, "bot_token": "xoxb-revoked"}
        chat.gateway.configure({"web": False, "bots": {"team": team, "b": other}, **chat.settings})
        await chat.gateway.start()
        [alert] = await lark.until(lambda: lark.shown)
        assert "team is not connected" in alert.text
        assert "invalid_auth" in alert.text

        await chat.gateway.stop("gateway")
        chat.stage.refusals.clear()
        chat.settings["bots"] = {"team": chat.bot, "b": other}
        await chat.start()
        await lark.until(lambda: "team is connected again" in lark.shown[-1].text)
        await chat.sees("team is connected again")
        assert len(chat.having("team is not connected")) == 1
        await chat.gateway.stop()


@on_slack
async def test_a_missing_scope_on_slack(chat):
    chat.simulator.withhold("conversations.create", "groups:write")
    await chat.member.send("/group true")
    alert = await chat.sees("A scope is missing", where=chat.owner.chat)
    assert "groups:write" in alert
    chat.simulator.withhold("conversations.create", None)
    await chat.member.send("/group true")
    await chat.sees("This call works now")


@pytest.mark.platforms("lark")
async def test_a_missing_scope_on_lark(chat, latch):
    chat.simulator.cardkit.is_permitted = False
    await chat.member.send(f"echo begun; {latch.wait}")
    assert "cardkit:card:write" in await chat.sees("A scope is missing", where=chat.owner.chat)


@with_people
async def test_a_reply_that_is_refused_for_good(chat):
    await chat.start()
    chat.simulator.fail("post", "refuse", "refuse", "refuse")
    await chat.member.send("/whoami")
    alert = await chat.sees("A reply was not delivered", where=chat.owner.chat)
    await chat.member.say("/whoami")
    await alert.until("Over, after")


@on_slack
async def test_a_spent_budget(chat, claude):
    await chat.owner.say("/budget day 1000 tokens")
    await chat.member.ask("one")
    alert = await chat.sees("A budget is spent", where=chat.owner.chat)
    assert "1,200 tokens of 1,000" in alert
    await chat.owner.say("/budget day 1m tokens")
    await alert.until("Over, after")


@with_people
async def test_a_silent_host_is_waited_for(chat, alerts, latch, workspace):
    alerts["host_silent_after"] = 1
    running = await chat.member.say(f"echo ran >> log; echo begun; {latch.wait}")
    await running.until("begun")
    os.kill(host := chat.gateway.host_pid, signal.SIGSTOP)
    try:
        await chat.sees("The turn waits for it", where=chat.member.chat)
        await chat.sees("The host is silent", where=chat.owner.chat)
        waiting = await chat.owner.say("echo later")
        await waiting.until("until the agents' host answers")
    finally:
        os.kill(host, signal.SIGCONT)
    latch.open()
    await chat.sees("The host answers again")
    assert "Done" in await running.until_done()
    assert "Done" in await waiting.until_done()
    assert (workspace / "log").read_text() == "ran\n"


@on_slack
async def test_crashes_are_told_once_and_an_orderly_restart_is_not(chat, latch):
    await chat.start(as_process=True)
    await chat.restart()
    assert "No alert is open" in await chat.owner.say("/alerts")
    await chat.gateway.stop("gateway")
    for _ in range(2):
        await chat.start(as_process=True)
        await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    await (await chat.member.say(f"echo begun; {latch.wait}")).until("begun")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await chat.sees("The host crashed", where=chat.owner.chat)
    assert len(chat.having("Restarted after a crash")) == 1
