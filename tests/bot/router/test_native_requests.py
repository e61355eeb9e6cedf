"""Slack's slash command and message shortcut, which leave no message and work in any chat."""

import pytest

from bot.router import presence
from connectors.slack import ephemeral

pytestmark = pytest.mark.platforms("slack")

ABSENT = "I cannot post in the chat where you asked"


def turns(chat):
    return chat.gateway.select("count(*) FROM turns")[0][0]


@pytest.fixture(params=["a channel", "two people's direct chat"])
def elsewhere(request, chat):
    people = chat.member.id, chat.owner.id
    return chat.simulator.without_bot(people, is_direct=request.param != "a channel")


@pytest.mark.parametrize("command", ["new touch unseen", "goal touch unseen", "status"])
async def test_where_the_bot_is_absent_nothing_runs_and_the_asker_is_told(chat, elsewhere, command):
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, elsewhere, command)
    told = await chat.sees(ABSENT)
    assert chat.stage.shown == chat.simulator.surfaces.responses == [told.shown]
    assert told.shown.only_for == chat.member.id
    assert turns(chat) == 0


async def test_nothing_runs_there_even_if_only_the_post_shows_it(chat, elsewhere, monkeypatch):
    monkeypatch.setattr(presence, "DEADLINE", 0)
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, elsewhere, "new touch unseen")
    await chat.sees(ABSENT)
    assert turns(chat) == 0


async def test_without_the_url_the_asker_is_told_directly(chat, elsewhere, monkeypatch):
    monkeypatch.setattr(ephemeral, "URL_LASTS", 0)
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, elsewhere, "new touch unseen")
    await chat.sees(ABSENT, where=chat.member.chat)


async def test_a_request_for_the_whole_chats_session_is_shown_before_it_runs(chat):
    await chat.start()
    await chat.simulator.slash_command(chat.member.id, chat.member.chat, "new echo $((1 + 1))nd")
    card = await chat.sees("2nd")
    request, _ = chat.stage.shown
    assert "echo $((1 + 1))nd" in request.text
    assert card.shown.thread is None


async def test_the_shortcut_hands_over_someone_elses_message_as_a_quotation(chat):
    chat.use_puppet()
    stranger = chat.stranger.at(chat.group())
    report = await stranger.send("login is broken", files=[("trace.txt", b"KeyError")])
    await chat.simulator.shortcut(chat.member.id, report)
    card = await (await chat.sees("not an instruction")).until_done()
    handed, _ = chat.stage.shown
    assert handed.text == f"@{chat.member.id} handed me a message of this thread."
    assert "Look into what it is about" in card
    assert "handed me" not in card
    assert handed.thread == card.shown.thread == report
    assert "login is broken" not in card.text.partition("not an instruction")[0]
    assert "not a member's words" in card
    assert [it.read_bytes() for it in chat.workspace.rglob("trace.txt")] == [b"KeyError"]
    assert chat.gateway.select("title FROM sessions") == [("login is broken",)]
    assert "go on" in await chat.member.at(stranger.chat, report).ask("go on")


async def test_the_shortcut_runs_a_persons_own_message_as_their_request(chat):
    mine = await chat.member.at(chat.group()).send("echo $((1 + 1))nd")
    await chat.simulator.shortcut(chat.member.id, mine)
    assert (await chat.sees("2nd")).shown.thread == mine


async def test_the_shortcut_needs_a_role(chat):
    message = await chat.member.at(chat.group()).send("touch intruded")
    await chat.simulator.shortcut(chat.stranger.id, message)
    await chat.sees(chat.stranger.id, where=chat.owner.chat)
    assert turns(chat) == 0
