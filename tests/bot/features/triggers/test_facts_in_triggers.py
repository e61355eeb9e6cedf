"""Turns that no person asked for get a chat's facts, and can add none."""

import pytest

from bot.testing.model import Say, Use

SECRET = "made-up-for-the-hook"
REFUSED = "only in a turn that a member asked for"


@pytest.mark.platforms("web")
async def test_triggered_turns_read_facts_and_write_none(chat, outside, claude, model, stored):
    chat.settings["webhooks"] = {
        "ops": {"chat": outside.chat, "instruction": "by-hook", "token": SECRET}
    }
    for cue in ("by-hook", "by-api", "by-schedule"):
        model.script(cue, Use("mcp__crewline__remember", {"text": "tuna"}), Say(f"{cue} ended"))
    await chat.owner.say("/remember swordfish")
    await chat.owner.say("/remember --everywhere marlin")

    await outside.call("POST", "/hooks/ops", SECRET, json={})
    await outside.ask(await outside.token(), "/remember by-api")
    schedule = await chat.owner.say("/schedule every 2 hours by-schedule")
    await chat.owner.send(f"/schedule run {schedule.text.split()[-1]}")
    for cue in ("by-hook", "by-api", "by-schedule"):
        await chat.sees(f"{cue} ended")
        assert "swordfish" in model.heard(cue, REFUSED)
    assert not model.heard("marlin")
    assert not chat.having("Remember this?")
    assert stored("text FROM facts") == [("swordfish",), ("marlin",)]
