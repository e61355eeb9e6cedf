"""A flow takes a waking for the rest of the turn before it."""

import pytest

from bot.testing.model import Say

pytestmark = pytest.mark.platforms("slack")


async def test_a_goals_round_lasts_until_its_waking_and_pauses_if_the_job_is_stopped(
    chat, jobs, latch
):
    goal = await chat.owner.say(f"/goal {jobs.order('start_job', command=f'{latch.wait}; rm go')}")
    await chat.sees("Waiting in the background")
    await jobs.call("check_jobs")
    assert len(chat.having("has started")) == 1
    latch.open()
    await jobs.woken("exit status 0")
    await chat.stage.until(lambda: len(chat.having("has started")) == 2)
    await (await chat.sees("Waiting in the background")).click("Stop background work")
    await goal.until("Goal: paused")
    assert len(chat.having("has started")) == 2


async def test_a_workflows_step_lasts_until_its_waking_and_ends_its_job_with_the_run(
    chat, jobs, latch
):
    def starting(command):
        return {"agent": jobs.order("start_job", command=command)}

    steps = starting(f"{latch.wait}; touch built"), {"run": "test -e built"}, starting(jobs.SLEEPER)
    chat.settings["workflows"] = {"build": {"steps": [*steps]}}
    run = await chat.owner.say("/workflow run build")
    await chat.sees("Waiting in the background")
    latch.open()
    process = await jobs.sleeper()
    await chat.sees("Waiting in the background, to wake the agent afterwards: setsid")
    await (await run.click("Stop")).until("stopped")
    await jobs.ended(process)
    assert len(jobs.wakings) == 1


async def test_wakings_cannot_take_a_flow_past_its_cap(chat, use_agent, model):
    chat.settings["flows"] = {"max_tokens": 1}
    again = use_agent("claude").ours("wait", {"seconds": 0.01}), Say("Once more.")
    model.script("keep watch", *again)
    model.script("has come", *again)
    await (await chat.owner.say("/goal keep watch")).until("reached its cap")
    assert len(chat.having("Woken by")) == 1
    assert model.heard("nothing further can be waited for")
