"""A schedule whose time is in doubt waits for its asker."""

import re

import pytest

from bot.features.schedules import changes
from bot.testing.model import Say, Use

one_platform = pytest.mark.platforms("slack")
HOUR = 3600


def schedule_tool(**arguments):
    return Use("mcp__crewline__schedule", arguments)


async def is_empty(person):
    return "no schedules here" in await person.say("/schedule list")


@pytest.mark.every_platform
async def test_both_readings_are_offered_and_a_click_chooses_even_after_a_restart(chat):
    card = await chat.owner.say("/schedule quiet every day at 4:30 check the build")
    assert card.buttons == ["Schedule 1", "Schedule 2", "Cancel"]
    assert card.text.count("16:30") == card.text.count("04:30") == 4
    assert await is_empty(chat.owner)
    await chat.restart()
    await (await card.click("Schedule 1")).until("posts only if")
    assert "Undo" in card.buttons
    listed = await chat.owner.say("/schedule list")
    assert "Every day at 16:30" in listed
    assert "04:30" not in listed


@pytest.mark.every_platform
async def test_a_typed_reply_answers_too(chat):
    first = await chat.owner.say("/schedule every day at 9am check the build except weekends")
    assert "Add the number" in await chat.owner.say("/schedule confirm")
    assert "Add the number" in await chat.owner.say("/schedule confirm 3")
    second = await chat.owner.say("/schedule 每天9點 檢查建置，國定假日除外")
    assert "Several of your" in await chat.owner.say("/schedule confirm 1")
    name = re.search(r"confirm (\w+)", first.text)[1]
    assert "It is scheduled" in await chat.owner.say(f"/schedule confirm {name} 1")
    assert "Nothing was scheduled" in await chat.owner.say("/schedule cancel")
    await second.until("Not scheduled: 檢查建置")
    assert "No schedule of yours" in await chat.owner.say("/schedule confirm")
    listed = await chat.owner.say("/schedule list")
    assert "Every Mon, Tue, Wed, Thu, Fri at 09:00" in listed
    assert "except" not in listed
    assert listed.buttons == ["Pause", "Run now", "Delete"]


@one_platform
async def test_only_its_asker_answers_with_their_present_role_and_quota(chat, monkeypatch):
    await chat.owner.say(f"/member add @{chat.stranger.id}")
    asker = chat.stranger.at(chat.group())
    card = await asker.say("/schedule check the build every 2h", mention=True)
    await card.click("Schedule it", by=chat.owner)
    await chat.sees("Only the person who asked")
    monkeypatch.setattr(changes, "MAX_EACH", 0)
    await card.click("Schedule it", by=asker)
    await chat.sees("which is the limit")
    monkeypatch.undo()
    await chat.owner.say(f"/member remove @{chat.stranger.id}")
    await card.click("Schedule it", by=asker)
    await chat.sees("needs the member role")
    assert "no schedules" in await chat.owner.say("/schedule list all")


@one_platform
async def test_a_late_click_makes_up_for_no_run_and_a_day_later_it_has_expired(chat, clock):
    once = await chat.owner.say("/schedule remind me in 10 minutes to check the build")
    often = await chat.owner.say("/schedule check the build every 2h")
    clock.ahead = 2.5 * HOUR
    await (await once.click("Schedule it")).until("This time has passed")
    assert once.buttons == ["Cancel"]
    await (await often.click("Schedule it")).until("It runs in the session here")
    listed = await chat.owner.say("/schedule list")
    assert "remind me" not in listed
    assert "Last:" not in listed
    await (await often.click("Undo")).until("deleted the schedule")
    clock.ahead = 25 * HOUR
    await once.until("Nobody confirmed")
    assert not once.buttons


@one_platform
async def test_without_an_agent_that_converses_an_unread_time_is_refused(chat):
    refused = await chat.owner.say("/schedule twice a day check the queue")
    assert "cannot read" in refused
    assert not refused.buttons


@one_platform
async def test_what_the_agent_reads_is_confirmed_too(chat, claude, model):
    proposal = schedule_tool(when="0 9,17 * * *", task="check the queue")
    model.script("twice a day", proposal, Say("Proposed."))
    unread = await chat.member.say("/schedule twice a day check the queue")
    assert unread.buttons == ["Ask the agent", "Cancel"]
    await unread.click("Ask the agent")
    await (await chat.sees("Proposed.")).until_done()
    assert "Nothing is scheduled yet" in model.heard("twice a day")
    assert await is_empty(chat.member)
    card = await chat.sees("The agent proposes this")
    await (await card.click("Schedule it", by=chat.member)).until("The agent made this")
    assert "0 9,17 * * *" in await chat.member.say("/schedule list")


@one_platform
async def test_an_agents_doubtful_time_or_guess_waits_and_counts_at_the_click(chat, claude, model):
    guess = schedule_tool(when="daily 6pm", task="guessed", guess=True)
    sure = [schedule_tool(when=f"in {n} hours", task="look again") for n in range(1, 5)]
    model.script("look later", schedule_tool(when="daily at 4:30", task="doubted"), guess, *sure)
    claude["permissions"] = "read"
    await chat.member.ask("look later")
    assert "before or after noon" in model.heard("look later")
    card = await chat.sees("The agent chose the time")
    await (await card.click("Schedule it", by=chat.member)).until("The agent made this")
    assert "Mode: read" not in card.buttons
    await (await chat.sees("before or after noon")).click("Schedule 1", by=chat.member)
    await chat.sees("already keep 5")
