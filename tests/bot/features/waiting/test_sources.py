"""A flow, a schedule or a caller of the API takes a waking for the rest of the turn before it."""

import pytest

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
