"""What people see and can do while an agent is at its usage limit."""

import asyncio
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from bot.testing.gateway import eventually
from bot.testing.model import Refuse, Say, Use

on_slack = pytest.mark.platforms("slack")
HOUR = 3600
WAITS = "Queued until the usage limit resets"


@pytest.fixture(autouse=True)
def subscription(chat, claude):
    claude["env"] |= {"ANTHROPIC_API_KEY": "", "CLAUDE_CODE_OAUTH_TOKEN": "made-up"}
    chat.settings["timezone"] = "Asia/Shanghai"


def limit(at, window="five_hour"):
    told = {"status": "rejected", "reset": f"{at:.0f}", "representative-claim": window}
    return Refuse(429, "no", {f"anthropic-ratelimit-unified-{k}": v for k, v in told.items()})


def clock(at, zone="Asia/Shanghai"):
    return f"{datetime.fromtimestamp(round(at), ZoneInfo(zone)):%Y-%m-%d %H:%M} {zone}"


def started(chat):
    ran = "prompt FROM turns WHERE started_at IS NOT NULL ORDER BY started_at, seq"
    return [prompt for (prompt,) in chat.gateway.select(ran)]


async def test_a_turn_is_continued_once_at_the_reset_before_those_that_waited(
    chat, model, pass_time
):
    model.script("cue-first", limit(at := time.time() + HOUR))
    await chat.start(as_process=True)
    failed = await chat.owner.ask("cue-first")
    assert clock(at) in failed
    waiting = await (await chat.owner.say("cue-second")).until(WAITS)
    assert clock(at) in waiting

    await failed.click("Continue then")
    await chat.sees("will be continued here")
    assert "is continued then" in await chat.owner.say("/status")
    await chat.owner.send("/stop")
    await failed.click("Continue then")
    await failed.until("Continued by")
    assert "already set to continue" in await chat.owner.say("/continue")

    await chat.kill()
    model.script("cue-first", Say("Carried on."))
    pass_time(HOUR + 1)
    await chat.start()
    await chat.sees("Carried on.")
    assert "Done" in await waiting.until_done()
    assert started(chat) == ["cue-first", "cue-first", "cue-second"]
    assert "usage limit" not in await chat.owner.say("/status")


@pytest.mark.platforms("slack", "lark")
async def test_every_session_waits_and_one_turn_probes(chat, claude, model, pass_time):
    chat.settings |= {"max_running": 2, "alerts": {"mute": ["load", "memory", "disk"]}}
    chat.settings["agents"]["sh"] = {"driver": "command", "command": ["sh"], "permissions": "auto"}
    chat.settings["default_agent"] = "claude"
    chat.bot["members"] += [(third := chat.person("third")).id]
    chat.stage.zones[chat.member.id] = "Europe/Berlin"
    model.script("cue-", limit(at := time.time() + HOUR))
    failed = await (await chat.member.ask("cue-first")).until(clock(at, "Europe/Berlin"))
    await chat.sees("An agent has reached its usage limit", where=chat.owner.chat)
    probe = await (await third.say("cue-probe")).until(WAITS)
    second = await (await chat.member.say("cue-second")).until(clock(at, "Europe/Berlin"))
    await chat.owner.say("/agent sh")
    assert "unheld" in await chat.owner.ask("echo unheld")

    model.script("cue-", limit(later := at + HOUR))
    pass_time(HOUR + 1)
    await chat.restart()
    await second.until(clock(later, "Europe/Berlin"))
    await probe.until("so it waits again")
    assert not probe.buttons
    assert WAITS in second

    again = (await chat.sees("will be continued here", where=third.chat)).shown
    model.script("cue-", Say("Back", hold := asyncio.Event()))
    pass_time(HOUR)
    await chat.restart()
    await second.until("Back")  # Neither waits for the other's end.
    await eventually(lambda: "Back" in again.text)
    hold.set()
    await chat.sees("claude works again", where=chat.owner.chat)
    assert len(chat.having("Its turns wait for the reset")) == 1
    assert started(chat).count("cue-first") == 1, "nobody chose to continue it"
    await second.until_done()
    await eventually(lambda: "Continue then" not in failed.buttons)


@on_slack
async def test_people_try_now_switch_the_model_or_move_on(chat, model):
    model.script("cue-first", limit(time.time() + HOUR, "seven_day_opus"))
    failed = await chat.owner.ask("cue-first")
    other = await (await chat.member.say("on another model")).until(WAITS)
    await chat.member.send("/model haiku")
    assert "Done" in await other.until_done()

    await chat.owner.say("/continue")
    await failed.until("Continued by")
    await (await (await chat.owner.say("never mind that")).click("Send now")).until(WAITS)
    model.script("cue-first", Say("Fine."))
    await chat.owner.send("/continue now")
    await chat.sees("Withdrawn")
    await eventually(lambda: not chat.gateway.select("id FROM usage_limits"))
    assert started(chat) == ["cue-first", "on another model", "never mind that"]
    assert "no interrupted turn" in await chat.owner.say("/continue")


@on_slack
async def test_what_holds_nobody_else(chat, model):
    model.script("cue-print", Say("You've hit your usage limit · resets 5pm (Europe/Berlin)"))
    assert "Done" in await chat.owner.ask("cue-print")

    model.script("cue-credit", Refuse(400, "Your credit balance is too low"))
    unpaid = await chat.owner.ask("cue-credit")
    assert "waiting will not help" in unpaid
    model.script("cue-credit", Say("Paid."))
    await unpaid.click("Continue")
    await (await chat.sees("Paid.")).until_done()

    await chat.owner.say(f"/grant @{(guest := chat.person('guest')).id}")
    model.script("cue-guest", limit(at := time.time() + HOUR))
    assert clock(at) in await guest.ask("cue-guest")
    waiting = await (await guest.say("and again")).until(WAITS)
    model.script("cue-guest", Say("Here."))
    assert "Done" in await chat.owner.ask("hello")
    assert "Done" in await waiting.until_done()


@on_slack
async def test_an_agent_with_a_fallback_keeps_using_it(chat, claude, model):
    chat.settings["agents"]["spare"] = {**claude, "driver": "claude"}
    claude["fallback"] = "spare"
    for person in (chat.owner, chat.member):
        model.script("cue-work", limit(at := time.time() + HOUR))
        model.script("You are taking over", Say("Spare here."))
        failed = await person.ask("cue-work")
        assert f"resets at {datetime.fromtimestamp(at, ZoneInfo('Asia/Shanghai')):%a}" in failed
        assert not failed.buttons
        await (await chat.sees("Spare here.", where=person.chat)).until_done()


@on_slack
async def test_an_unknown_reset_is_said_and_no_wait_is_endless(chat, model, pass_time):
    model.script("cue-", limit(4_000_000_000))
    failed = await chat.owner.ask("cue-first")
    assert "not known when the limit resets" in failed
    await failed.click("Continue at the next try")
    await chat.sees("will be continued here")
    old = await (await chat.owner.say("cue-old")).until("not known when")
    pass_time(9 * 24 * HOUR)
    await chat.restart()
    await old.until("has waited for over 8 days")
    assert started(chat) == ["cue-first", "cue-first"]


@on_slack
async def test_a_schedule_neither_piles_up_nor_is_paused(chat, model, pass_time):
    report = {"when": "every hour", "task": "cue-report", "chat": chat.owner.chat}
    chat.settings["schedules"] = {"report": report}
    model.script("cue-report", limit(time.time() + 5 * HOUR))
    await chat.start()
    for said in ("Failed", WAITS, "is skipped until"):
        pass_time(HOUR)
        await chat.restart()
        await chat.sees(said)
    assert chat.gateway.select("failures FROM schedules") == [(0,)]
    assert chat.gateway.select("state FROM turns ORDER BY seq") == [("failed",), ("queued",)]


@on_slack
async def test_a_flow_goes_on_afterwards(chat, model, pass_time):
    model.script("cue-goal", limit(time.time() + HOUR))
    await chat.owner.send("/goal cue-goal")
    await (await chat.sees("The limit resets at")).click("Continue then")
    await chat.sees("will be continued here")
    model.script("cue-goal", Say("One step."))
    pass_time(HOUR + 1)
    await chat.restart()
    await eventually(lambda: len(started(chat)) >= 3)


@on_slack
async def test_a_workflows_step_waits_even_if_it_may_fail(chat, model):
    steps = [{"agent": "cue-step", "continue_on_error": True}, {"run": "touch ran"}]
    chat.settings["workflows"] = {"release": {"steps": steps}}
    model.script("cue-step", limit(time.time() + HOUR))
    card = await (await chat.owner.say("/workflow run release")).until("a step needs a person")
    await (await card.click("Retry")).until("step 1 of 2")
    await chat.sees(WAITS)
    assert not (chat.workspace / "ran").exists()
    model.script("cue-step", Say("Fine."))
    await chat.owner.send("/continue now")
    await card.until("release: finished")


@on_slack
async def test_a_model_chosen_during_the_failing_turn_is_not_held(chat, model):
    working = Use("Bash", {"command": "until [ -e go ]; do sleep 0.02; done"})
    model.script("cue-first", working, limit(time.time() + HOUR, "seven_day_opus"))
    card = await (await chat.owner.say("cue-first")).click("Allow")
    await chat.owner.say("/model haiku")
    (chat.workspace / "go").touch()
    assert "Failed" in await card.until_done()
    assert chat.gateway.select("model FROM usage_limits") == [("",)]
    model.script("cue-first", Say("Fine."))
    await chat.owner.send("/continue")
    await chat.sees("Fine.")
