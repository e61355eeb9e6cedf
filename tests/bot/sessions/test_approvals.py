"""An agent asks, and one person's click decides."""

import resource

import pytest

pytestmark = pytest.mark.usefixtures("asking")


async def test_an_allowed_command_runs(chat, workspace):
    card = await chat.owner.say("touch `echo made` # <b> & *x*")
    await card.until("Waiting for approval")
    assert "touch `echo made` # <b> & *x*" in card
    assert card.buttons == [
        "Allow",
        "Allow this turn",
        "Always allow",
        "Keep for workspace",
        "Deny",
        "Stop",
    ]
    assert not (workspace / "made").exists()
    await card.click("Allow")
    await card.until_done()
    assert f"Allowed by @{chat.owner.id}" in card
    assert (workspace / "made").exists()


async def test_a_denied_command_does_not_run(chat, workspace):
    card = await chat.owner.say("touch made")
    await card.click("Deny")
    await card.until_done()
    assert f"Denied by @{chat.owner.id}" in card
    assert not (workspace / "made").exists()


@pytest.mark.platforms("slack", "lark", "telegram")
async def test_only_the_first_click_of_a_member_counts(chat, workspace, latch):
    asker = chat.owner.at(chat.group())
    card = await asker.say(f"echo ran >> log; {latch.wait}", mention=True)
    await card.click("Allow", by=chat.stranger)
    refusal = await chat.sees("needs the member role")
    assert refusal.shown.thread == card.shown.thread
    assert "Waiting for approval" in card
    await card.click("Allow", by=chat.member)
    await chat.stage.click(chat.owner.id, card.shown, "Deny")
    await chat.stage.click(chat.owner.id, card.shown, "Allow")
    latch.open()
    await card.until_done()
    assert f"Allowed by @{chat.member.id}" in card
    assert "Denied" not in card
    assert (workspace / "log").read_text() == "ran\n"


async def test_a_waiting_request_mentions_someone_who_can_answer(chat):
    chat.settings["approvals"] = {"remind_after": 0}
    await chat.owner.say("true")
    reminder = await chat.sees("waiting for your approval")
    assert reminder.shown.mentions == {chat.owner.id}


async def test_a_request_is_denied_after_its_stated_time(chat, workspace):
    chat.settings["approvals"]["deny_after"] = 0
    card = await chat.owner.ask("touch made")
    assert "nobody answered in time" in card
    assert not (workspace / "made").exists()


async def test_stop_takes_the_request_back(chat, workspace):
    card = await chat.owner.say("touch made")
    await card.until("Denied if nobody answers within 15 min")
    await card.click("Stop")
    assert "Stopped" in await card.until_done()
    assert card.buttons == []
    assert not (workspace / "made").exists()


@pytest.mark.every_platform
async def test_all_of_a_long_command_can_be_read(chat):
    """A message on Telegram holds 4,096 characters in all."""
    command = "echo " + "x" * (2900 if chat.stage.platform == "telegram" else 5000)
    card = await (await chat.owner.say(command)).until("Waiting for approval")
    assert command in card.text.replace("\n", "")
    assert "Allow" in card.buttons


@pytest.mark.every_platform
@pytest.mark.platforms("slack", "lark", "telegram")
async def test_a_command_too_long_for_a_card_comes_as_a_file(chat):
    command = "echo " + "x" * 40_000
    card = await (await chat.owner.say(command)).until("only the beginning")
    assert "Allow" in card.buttons
    assert await chat.file("request.txt") == command.encode()


@pytest.mark.platforms("slack")
@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
async def test_a_host_that_cannot_write_still_asks(chat, workspace):
    await (await (await chat.owner.say("true")).click("Allow")).until_done()
    host = chat.gateway.host_pid
    before = resource.prlimit(host, resource.RLIMIT_FSIZE)
    resource.prlimit(host, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        card = await (await chat.owner.say("touch made")).until("Waiting for approval")
    finally:
        resource.prlimit(host, resource.RLIMIT_FSIZE, before)
    await (await card.click("Allow")).until_done()
    assert (workspace / "made").exists()
