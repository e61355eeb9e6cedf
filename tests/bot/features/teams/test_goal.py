"""A session that keeps going until its goal is reached."""

import os
import signal

import pytest

from bot.testing.gateway import eventually

one_platform = pytest.mark.platforms("slack")
STEP = ["run", "echo step >> log; wc -l < log"]
FINISH = ["use", "finish_goal", {"summary": "all *done*"}]


def rounds(puppets):
    return [prompt for prompt in puppets.heard("ann") if "is a goal" in prompt]


async def start(chat, text="tidy up"):
    await chat.owner.send(f"/goal {text}")
    return await chat.sees("Goal:")


async def test_it_goes_on_until_the_agent_finishes_and_the_check_passes(chat, puppets):
    check = "n=$(wc -l < log); echo only $n steps; [ $n -ge 2 ]"
    chat.settings["workspaces"]["work"]["check"] = check
    puppets.script("ann", "tidy", STEP, FINISH)
    card = await (await start(chat)).until("Goal: reached")
    _, second = rounds(puppets)
    assert "only 1 steps" in second
    assert "The check passed" in card
    assert not card.buttons
    assert "no goal here" in await chat.owner.say("/goal")


async def test_the_cap_halts_it_and_resume_allows_as_many_again(chat, puppets):
    chat.settings["flows"] = {"max_goal_rounds": 2}
    puppets.script("ann", "tidy", STEP)
    card = await (await start(chat)).until("out of rounds")
    await card.click("Resume")
    await chat.stage.until(lambda: "4 of 4" in card and "out of rounds" in card)
    await (await card.click("Stop")).until("Goal: stopped")
    assert len(rounds(puppets)) == 4


@one_platform
@pytest.mark.parametrize(("step", "count"), [(["say", "hm"], 2), (["run", "true"], 3)])
async def test_rounds_without_progress_halt_it(chat, puppets, step, count):
    puppets.script("ann", "tidy", step)
    await (await start(chat)).until("making no progress")
    assert len(rounds(puppets)) == count


async def test_it_waits_for_a_person_and_goes_on_after_their_answer(chat, puppets):
    need = {"summary": "Which folder?", "needs_person": True}
    puppets.script("ann", "tidy", ["use", "finish_goal", need])
    card = await (await start(chat)).until("needs a person")
    assert "Which folder?" in card
    puppets.script("ann", "tidy", FINISH)
    puppets.script("ann", "the docs", FINISH)
    assert "changed nothing" in await chat.owner.ask("the docs"), "only a round can finish it"
    await card.until("Goal: reached")
    assert len(rounds(puppets)) == 2


async def test_pause_lets_the_round_end_and_resume_carries_on(chat, puppets):
    puppets.script("ann", "tidy", ["say", "busy"], ["wait", "go"], STEP)
    card = await start(chat)
    await chat.sees("busy")
    await (await card.click("Pause")).until("No further round")
    puppets.open("go")
    await card.until("Goal: paused")
    puppets.script("ann", "tidy", FINISH)
    assert len(rounds(puppets)) == 1
    await chat.owner.send("/goal resume")
    await card.until("Goal: reached")


@one_platform
async def test_peoples_messages_go_first(chat, puppets):
    puppets.script("ann", "slow", ["say", "busy"], ["wait", "go"])
    puppets.script("ann", "tidy", FINISH)
    await (await chat.owner.say("slow")).until("busy")
    card = await start(chat)
    await chat.owner.say("urgent")
    puppets.open("go")
    await card.until("Goal: reached")
    assert [prompt.split()[0] for prompt in puppets.heard("ann")] == ["slow", "urgent", "tidy"]


@one_platform
async def test_stop_pauses_it_but_an_interrupting_message_does_not(chat, puppets):
    chat.settings["when_busy"] = "interrupt"
    puppets.script("ann", "tidy", ["wait", "never"])
    card = await start(chat)
    await eventually(lambda: rounds(puppets))
    await chat.owner.send("urgent")
    await eventually(lambda: len(rounds(puppets)) == 2)
    await chat.owner.send("/stop")
    await card.until("Goal: paused")
    await chat.owner.send("/new")
    await card.until("Goal: stopped")


@one_platform
async def test_each_member_has_a_goal_of_its_own_and_keeps_the_work(chat, puppets):
    puppets.script(
        "bob", "tidy", ["use", "hand_off", {"agent": "ann", "text": "x"}], ["wait", "never"]
    )
    await chat.owner.say("/team add bob")
    card = await start(chat, "@bob tidy up")
    await chat.sees("cannot pass work on")
    assert "no goal here" in await chat.owner.say("/goal @ann")
    await chat.owner.send("/team remove bob")
    await card.until("Goal: stopped")


async def test_bad_input_is_answered_and_leaves_nothing(chat, puppets):
    await chat.owner.say("/team add sh")
    for text, answer in {
        "/goal pause": "no goal here",
        "/goal @sh tidy up": "no coding agent",
        "/goal @team tidy up": "one agent at a time",
        "/goal @nobody tidy up": "not on the team",
        "/sessions": "no session yet",
    }.items():
        assert answer in await chat.owner.say(text), text
    puppets.script("ann", "tidy", ["use", "finish_goal", {"summary": 1}], ["wait", "never"])
    await start(chat)
    await chat.sees("Expected `str`")
    await chat.owner.send("/goal another")
    await chat.sees("has a goal already")


async def test_a_gateway_that_is_killed_at_every_state_reaches_the_goal(chat, puppets, workspace):
    async def kill(meanwhile=lambda: None):
        await chat.kill()
        meanwhile()
        await chat.start(as_process=True)

    check = "echo ran >> checks; until [ -e pass ]; do sleep 0.02; done"
    chat.settings["workspaces"]["work"]["check"] = check
    puppets.script("ann", "tidy", ["say", "busy"], ["wait", "first"], STEP)
    await chat.start(as_process=True)
    card = await start(chat)
    await chat.sees("busy")
    await (await card.click("Pause")).until("No further round")
    await kill(lambda: puppets.open("first"))
    await card.until("Goal: paused")
    await kill()
    puppets.script("ann", "tidy", ["say", "ending"], ["wait", "second"], FINISH)
    await card.click("Resume")
    await chat.sees("ending")
    await kill(lambda: puppets.open("second"))
    await eventually((workspace / "checks").exists)
    await kill((workspace / "pass").touch)
    await card.until("Goal: reached")
    assert len(rounds(puppets)) == 2
    assert (workspace / "checks").read_text() == "ran\n"
    assert len(chat.stage.shown) == 3


@one_platform
async def test_after_a_killed_host_only_a_person_continues(chat, puppets):
    puppets.script("ann", "tidy", ["say", "busy"], ["wait", "never"])
    card = await start(chat)
    await chat.sees("busy")
    os.kill(chat.gateway.host_pid, signal.SIGKILL)
    await card.until("was interrupted")
    assert len(rounds(puppets)) == 1
    puppets.script("ann", "tidy", FINISH)
    await (await card.click("Continue")).until("Goal: reached")
