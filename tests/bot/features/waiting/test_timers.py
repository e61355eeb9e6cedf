"""Waiting for a time, and the limits on waiting."""

from datetime import datetime

import pytest

from bot.core.refusals import Refusal
from bot.features.waiting import tools

NOW = datetime.fromisoformat("2030-01-15T12:00:00+08:00").timestamp()


async def test_a_timer_outlives_a_restart_and_wakes_with_its_note(chat, jobs, pass_time):
    card = await jobs.call("wait", until="2 hours", note="check the deploy")
    assert "You will be woken in 2" in card
    assert "a timer for" in card
    await chat.gateway.stop("gateway")
    pass_time(2 * 3600)
    await chat.start()
    told = await jobs.woken("The time that you were waiting for has come")
    assert 'this note: "check the deploy"' in told
    assert "Woken by a timer" in told
    assert len(jobs.wakings) == 1


@pytest.mark.parametrize(
    ("phrase", "hours"),
    [
        *(("15:30", 3.5), ("at 3pm", 3), ("11:00", 23), ("tomorrow 9am", 21), ("明天早上9点", 21)),
        *(("in 2 hours", 2), ("30m", 0.5), ("90 minutes", 1.5), ("2030-01-15T06:00:00Z", 2)),
        *(("2030-01-16 09:00", 21), ("soon", None), ("every day at 9am", None)),
        ("2029-01-01 09:00", None),
    ],
)
def test_a_time_is_read_in_the_persons_zone(phrase, hours):
    if hours:
        assert tools.read_time(phrase, NOW, "Asia/Shanghai") == NOW + hours * 3600
    else:
        with pytest.raises(Refusal):
            tools.read_time(phrase, NOW, "Asia/Shanghai")


@pytest.mark.platforms("slack")
async def test_people_are_told_of_each_limit(chat, jobs, monkeypatch):
    assert "Give either" in await jobs.call("wait")
    assert "Wrong arguments" in await jobs.call("start_job", command=" ")
    await jobs.call("wait", seconds=8 * 86400)
    monkeypatch.setattr(tools, "MAX_ON_HOST", 1)
    await jobs.start("sleep 600")
    await jobs.call("start_job", command="touch ran")
    monkeypatch.setattr(tools, "MAX_OPEN", 1)
    await jobs.call("wait", seconds=1)
    for limit in ("7 days at most", "already runs 1 jobs", "1 jobs and timers at once"):
        await chat.stage.until(lambda: len(chat.having(limit)) == 2)  # noqa: B023
    assert not (chat.workspace / "ran").exists()
