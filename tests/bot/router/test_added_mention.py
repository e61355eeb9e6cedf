"""An edit that adds the bot's mention to a message."""

import pytest

pytestmark = pytest.mark.platforms("slack", "lark", "telegram")


def turns(chat):
    return chat.gateway.select("count(*) FROM turns")[0][0]


@pytest.mark.every_platform
async def test_it_starts_one_turn_however_often_the_message_is_edited(chat):
    message = await chat.member.at(chat.group()).send("echo $((20 + 1))st")
    await chat.simulator.edit(message, "echo $((20 + 1))st", mention=True)
    await (await chat.sees("21st")).until_done()
    await chat.restart()
    assert await chat.ignores(chat.simulator.edit(message, "echo again", mention=True))
    assert await chat.ignores(chat.simulator.redeliver(message))
    assert turns(chat) == 1


async def test_it_counts_for_a_message_that_the_bot_never_heard(chat):
    chat.settings["catch_up"] = {"max_age": 0}
    await chat.owner.say("/whoami")
    message = await chat.simulator.send_unheard(chat.member.id, chat.group(), "echo heard")
    await chat.simulator.edit(message, "echo $((20 + 1))st", mention=True)
    await (await chat.sees("21st")).until_done()
    assert turns(chat) == 1


async def test_an_edit_of_a_request_that_has_run_starts_nothing(chat):
    message = await chat.member.at(chat.group()).send("echo $((20 + 1))st", mention=True)
    await (await chat.sees("21st")).until_done()
    assert await chat.ignores(chat.simulator.edit(message, "echo again", mention=True))


async def test_talk_becomes_a_request_and_is_not_also_told_as_talk(chat):
    chat.use_puppet()
    await chat.owner.say("/whoami")
    member = chat.member.at(chat.group())
    root = await member.send("hello", mention=True)
    await chat.sees("Done")
    talk = await member.at(member.chat, root).send(f"is it DNS, @{chat.owner.id} ?")
    await chat.simulator.edit(talk, f"is it DNS, @{chat.owner.id} ?", mention=True)
    card = await (await chat.sees("is it DNS")).until_done()
    assert card.text.count("is it DNS") == 1


async def test_a_stranger_gets_no_further_with_it(chat):
    message = await chat.stranger.at(chat.group()).send("touch intruded")
    await chat.simulator.edit(message, "touch intruded", mention=True)
    await chat.sees(chat.stranger.id, where=chat.owner.chat)
    assert turns(chat) == 0
