"""A decision shows at once, and a press that comes after it is told of it."""

import copy
from dataclasses import replace

import pytest

from bot.testing.gateway import eventually
from connectors.base import Rate
from connectors.slack import render

with_people = pytest.mark.platforms("slack", "lark", "telegram")


async def press_late(chat, card, label, by=None):
    """Returns the reply, which is all that the press may cause."""
    await chat.owner.say("/whoami")
    audit, before = chat.gateway.select("* FROM audit"), len(chat.having("changed nothing"))
    await chat.stage.click((by or chat.owner).id, card.shown, label)
    reply = await chat.stage.until(lambda: chat.having("changed nothing")[before:])
    assert chat.gateway.select("* FROM audit") == audit
    return reply[0].text


@pytest.mark.usefixtures("asking")
async def test_a_late_press_on_a_turns_card_is_told_who_decided_what(chat):
    who = f"@{chat.owner.id}"
    card = await (await (await chat.owner.say("echo one")).click("Allow")).until_done()
    assert f"{who} has already allowed this: echo one" in await press_late(chat, card, "Deny")
    assert "is now: Done" in await press_late(chat, card, "Stop")
    card = await (await (await chat.owner.say("echo two")).click("Deny")).until_done()
    assert f"{who} has already denied this: echo two" in await press_late(chat, card, "Allow")

    card = await (await chat.owner.say("true")).until("Waiting for approval")
    waiting = await (await (await chat.owner.say("true")).click("Withdraw")).until_done()
    assert f"{who} has already withdrawn" in await press_late(chat, waiting, "Send now")
    await (await card.click("Stop")).until_done()
    for label in ("Stop", "Allow"):
        assert f"{who} has already stopped" in await press_late(chat, card, label)

    await (await chat.owner.say("true")).until("Waiting for approval")
    card = await (await (await chat.owner.say("true")).click("Send now")).until("for approval")
    assert f"{who} has already sent" in await press_late(chat, card, "Send now")
    await chat.gateway.stop()
    await chat.start()
    await (await card.click("Continue")).until("Continued by")
    assert f"{who} has already continued" in await press_late(chat, card, "Continue")


async def test_so_is_one_on_a_picker_a_schedule_or_a_question(chat, tmp_path):
    chat.use_puppet()
    chat.settings["workspaces"]["other"] = {"path": tmp_path / "other", "create": True}
    who = f"@{chat.owner.id}"
    picker = await (await (await chat.owner.say("/repo")).click("work")).until("workspace here")
    assert f"{who} has already chosen: work" in await press_late(chat, picker, "other")

    made = await chat.owner.say("/schedule in 1h water the plants")
    listing = await (await (await chat.owner.say("/schedule list")).click("Pause")).until("aused")
    assert f"{who} has already paused" in await press_late(chat, listing, "Pause")
    await (await made.click("Undo")).until("deleted")
    assert "already deleted this schedule: water the plants" in await press_late(chat, made, "Undo")

    card = await chat.owner.say('call ask_user {"question": "Go on?", "options": ["Yes", "No"]}')
    await (await card.click("Yes")).until_done()
    assert f"{who} has already answered: Yes" in await press_late(chat, card, "No")


@with_people
async def test_so_is_one_on_a_request_for_access(chat):
    chat.bot["owners"].append(chat.member.id)
    await chat.stranger.say("hello")
    ours, theirs = [
        await chat.sees("Request for access", where=person.chat)
        for person in (chat.owner, chat.member)
    ]
    await theirs.click("Refuse", by=chat.member)
    await ours.until("chose: Refuse")
    reply = await press_late(chat, ours, "Allow for good")
    assert f"@{chat.member.id} has already chosen: Refuse" in reply
    assert chat.gateway.select("* FROM grants") == []


@pytest.mark.platforms("slack")  # Its bot has one budget of edits for all chats.
@pytest.mark.usefixtures("asking")
async def test_a_decision_shows_while_other_edits_wait_for_the_rate(chat, latch, monkeypatch):
    rates = (Rate("edit", "bot", 12, 3600),)
    monkeypatch.setattr(render, "LIMITS", replace(render.LIMITS, rates=rates))
    chat.bot["rate_limits"] = True
    chat.settings["agents"]["free"] = {"driver": "command", "command": "sh", "permissions": "auto"}
    chat.settings["default_agent"] = "sh"
    card = await (await chat.owner.say(latch.wait)).until("Waiting for approval")
    await chat.member.say("/agent free")
    for _ in range(14):
        await chat.member.say("sleep 0.1")
    await eventually(lambda: len(chat.gateway.select("1 FROM turns WHERE state = 'done'")) == 14)
    await (await card.click("Allow")).until("Allowed by")
    assert card.buttons == ["Stop"]
    assert len(chat.having("Done")) < 14, "the rate is used up"
    await chat.gateway.stop("gateway")


@with_people
@pytest.mark.usefixtures("asking")
async def test_a_decision_shows_while_a_post_in_its_chat_is_stuck(chat, latch):
    card = await (await chat.owner.say(latch.wait)).until("Waiting for approval")
    chat.simulator.fail("post", *["rate_limit"] * 100)
    await chat.owner.send("/whoami")
    await eventually(lambda: chat.simulator.faults_met["rate_limit"])
    await (await card.click("Allow")).until("Allowed by")
    await (await card.click("Stop")).until("Stopped by")
    assert not chat.having("You are")
    chat.simulator.mend()


@pytest.mark.platforms("lark")
async def test_a_press_on_a_card_whose_post_is_not_confirmed_is_answered_in_its_thread(chat):
    chat.simulator.fail("post", "hang")
    card = await chat.member.at(chat.group()).say("sleep 600", mention=True)
    before = copy.deepcopy(card.shown)
    for _ in range(2):
        await chat.stage.click(chat.member.id, before, "Stop")
    await eventually(lambda: len(chat.gateway.select("1 FROM inbox WHERE outcome != ''")) == 3)
    await chat.restart()
    assert (await chat.sees("changed nothing")).shown.thread == before.thread
