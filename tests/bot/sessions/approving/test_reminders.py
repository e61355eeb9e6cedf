"""What is posted beside a card for a request, and when it goes."""

import pytest

REMINDER = "waiting for your approval"


@pytest.fixture(autouse=True)
def at_once(chat, asker):
    chat.settings["approvals"]["remind_after"] = 0


@pytest.mark.every_platform
async def test_a_turn_has_one_reminder_which_goes_with_its_request(chat):
    card = await chat.owner.say("ask first + second, third")
    reminder = await chat.sees(REMINDER)
    await chat.restart()
    await card.click("Allow")
    await chat.stage.until(lambda: reminder.shown.is_deleted)
    for command in ("second", "third"):
        await chat.stage.until(lambda it=command: it in card.text.partition("Permission needed")[2])
        await card.click("Allow")
    await card.until_done()
    assert chat.stage.shown == [card.shown, reminder.shown]


@pytest.mark.parametrize("ending", ["stop", "expiry", "shutdown"])
async def test_it_goes_however_the_request_ends(chat, ending):
    chat.settings["approvals"]["deny_after"] = 2 if ending == "expiry" else "1h"
    chat.settings["shutdown_grace"] = 0
    card = await chat.owner.say("ask first")
    reminder = await chat.sees(REMINDER)
    if ending == "stop":
        await card.click("Stop")
    elif ending == "shutdown":
        await chat.gateway.stop()
        await chat.start()
    await chat.stage.until(lambda: reminder.shown.is_deleted)


@pytest.mark.platforms("slack")
async def test_a_later_request_that_nobody_answers_is_not_denied_in_silence(chat):
    chat.settings["approvals"]["deny_after"] = 2
    card = await chat.owner.say("ask first, second")
    await chat.sees(REMINDER)
    await card.click("Allow")
    assert (await chat.sees("asked once more")).shown.mentions


@pytest.mark.platforms("lark")
async def test_one_that_cannot_be_deleted_is_edited(chat):
    card = await chat.owner.say("ask first")
    reminder = await chat.sees(REMINDER)
    chat.stage.advance(2 * 86400)
    await card.click("Deny")
    assert not (await reminder.until("no longer needs an answer")).shown.mentions


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_long_requests_file_goes_too_and_comes_again_with_the_request(chat):
    chat.settings["approvals"]["remind_after"] = "1h"
    command = "echo " + "x" * 40_000
    card = await chat.owner.say(f"ask {command}, {command}")
    for count in (1, 2):
        await chat.stage.until(lambda count=count: len(chat.stage.shown) > count)
        assert await chat.file("request.txt") == command.encode()
        await card.click("Allow")
        await chat.stage.until(lambda count=count: chat.stage.shown[count].is_deleted)
    await card.until_done()
