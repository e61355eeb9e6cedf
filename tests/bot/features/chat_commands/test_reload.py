"""A changed bot.yaml is applied while turns run."""

import json
import signal

import pytest


def change(chat, **keys):
    chat.gateway.config.write_text(json.dumps(json.loads(chat.gateway.config.read_text()) | keys))


async def reloaded(chat):
    await chat.gateway.printed("is reloaded")
    del chat.gateway.lines[: next(n for n, x in enumerate(chat.gateway.lines) if "reloaded" in x)]
    await chat.until_connected()


async def test_reload_applies_a_right_file_and_keeps_the_old_for_a_wrong_one(chat, latch):
    running = await (await chat.owner.say(f"{latch.wait}; echo survived")).until("Working")
    queued = await chat.owner.say("echo queued")
    change(chat, when_busy="steer", max_running="many")
    assert "max_running: write a whole number" in await chat.owner.say("/reload")
    assert "waits until" in await chat.owner.say("/when-busy")

    change(chat, max_running=2)
    await chat.owner.send("/reload")
    await reloaded(chat)
    await chat.sees("applying it")
    assert "joins the running turn" in await chat.owner.say("/when-busy")
    latch.open()
    assert "survived" in await running.until_done()
    assert "Done" in await queued.until_done()


@pytest.mark.platforms("slack")
async def test_sighup_reloads_and_a_file_with_which_no_bot_runs_is_taken_back(chat):
    await chat.start(as_process=True)
    change(chat, state_dir="elsewhere")
    chat.gateway.process.send_signal(signal.SIGHUP)
    await chat.gateway.printed("state_dir: this cannot change")

    change(chat, state_dir="state", bots={"team": chat.bot | {"bot_token": "xoxb-revoked"}})
    chat.gateway.process.send_signal(signal.SIGHUP)
    await chat.gateway.printed("the old one is back")
    await reloaded(chat)
    assert "still here" in await chat.owner.ask("echo still here")
    chat.simulator.refusals.clear()
