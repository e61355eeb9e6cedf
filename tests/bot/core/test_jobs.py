"""Stored jobs, and the messages that wait for them."""

import asyncio

import pytest

from bot.core import jobs
from bot.features.schedules import zones
from bot.testing.gateway import eventually


@pytest.fixture
def platform_answers(monkeypatch):
    """Until it is set, the job of `/schedule` waits to hear its author's time zone."""
    event = asyncio.Event()

    async def zone(*_):
        await event.wait()
        return "UTC"

    monkeypatch.setattr(zones, "of_person", zone)
    return event


@pytest.mark.platforms("slack")
async def test_slow_jobs_hold_up_no_timer(chat, asking, platform_answers, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_AT_ONCE", 1)
    chat.settings["approvals"] = {"deny_after": 0.2}
    await chat.member.send("/schedule in 1h true")
    await chat.owner.ask("touch never")
    assert chat.gateway.select("verdict FROM approvals") == [("expired",)]
    assert not chat.gateway.select("id FROM schedules")


@pytest.mark.platforms("slack", "lark")  # The others do not tell of a deletion.
async def test_a_message_that_is_deleted_while_it_waits_for_a_job_does_not_run(
    chat, workspace, platform_answers
):
    await chat.owner.send("/schedule in 1h true")
    await chat.stage.delete(await chat.owner.send("touch deleted"))
    await eventually(
        lambda: chat.gateway.select("1 FROM inbox WHERE kind = 'Deleted' AND outcome > ''")
    )
    platform_answers.set()
    await chat.sees("Once")
    await chat.owner.ask("touch kept")
    assert [file.name for file in workspace.iterdir()] == ["kept"]
