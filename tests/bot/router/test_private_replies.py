"""Help, usage and refusals are for the asker alone, where the platform can do that."""

import pytest

from bot.core.delivery import transmission
from bot.router import call

pytestmark = pytest.mark.platforms("slack")


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("/help", "!stop"),
        ("/help stop", "!stop"),
        ("/usage", "7 days"),
        ("/reload", "needs the owner role"),
        ("/budget day $1", "needs the owner role"),
        ("/stpo", "Did you mean"),
    ],
)
async def test_in_a_channel_only_the_asker_sees_it(chat, typed, answer):
    reply = await chat.member.at(chat.group()).say(typed, mention=True)
    assert answer in reply
    assert {shown.only_for for shown in chat.stage.shown} == {chat.member.id}


async def test_it_appears_in_the_thread_where_it_was_asked(chat):
    member = chat.member.at(chat.group())
    card = await member.ask("echo hi", mention=True)
    reply = await member.at(member.chat, card.shown.thread).say("/usage")
    assert (reply.shown.thread, reply.shown.only_for) == (card.shown.thread, member.id)


async def test_a_refused_press_is_explained_to_whoever_pressed(chat, latch):
    card = await chat.member.at(chat.group()).say(latch.wait, mention=True)
    await card.click("Stop", by=chat.stranger)
    assert (await chat.sees("nothing was done")).shown.only_for == chat.stranger.id


async def test_word_that_there_was_nothing_to_do_is_posted_once_for_all(chat, latch):
    member = chat.member.at(chat.group())
    card = await member.say(latch.wait, mention=True)
    latch.open()
    await card.until_done()
    chat.simulator.fail("post", "lose_answer")
    await chat.stage.click(member.id, card.shown, "Stop")
    await chat.sees("Your press changed nothing")
    await member.at(member.chat, card.shown.thread).send("/stop")
    await chat.sees("Nothing is running")
    assert [shown.only_for for shown in chat.stage.shown] == [None] * 3


async def test_other_replies_and_direct_chats_get_messages_that_last(chat):
    await chat.member.at(chat.group()).say("/status", mention=True)
    await chat.member.say("/usage")
    await chat.member.say("/reload")
    assert [shown.only_for for shown in chat.stage.shown] == [None] * 3


async def test_a_late_refusal_lasts_since_its_asker_may_have_left(chat, monkeypatch):
    monkeypatch.setattr(call, "STILL_LOOKING", -60)
    reply = await chat.member.at(chat.group()).say("/reload", mention=True)
    assert reply.shown.only_for is None


async def test_a_refused_ephemeral_message_is_posted_as_usual(chat):
    group = chat.simulator.group("elsewhere")  # Slack does not find the asker in it.
    reply = await chat.member.at(group).say("/usage", mention=True)
    assert "7 days" in reply
    assert [shown.only_for for shown in chat.stage.shown] == [None]


async def test_one_that_keeps_failing_is_posted_as_usual(chat, monkeypatch):
    monkeypatch.setattr(transmission, "MAX_PRIVATE", 0)
    chat.simulator.fail("post", "server_error")
    reply = await chat.member.at(chat.group()).say("/usage", mention=True)
    assert reply.shown.only_for is None


async def test_a_slash_command_is_answered_through_its_own_url(chat):
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, chat.group(), "usage")
    assert chat.simulator.surfaces.responses == [(await chat.sees("7 days")).shown]


@pytest.mark.platforms("lark", "telegram")
async def test_elsewhere_the_whole_group_sees_it(chat):
    assert "7 days" in await chat.member.at(chat.group()).say("/usage", mention=True)
