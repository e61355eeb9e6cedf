"""Slack's peculiarities, with a whole bot behind the connector."""

import pytest

pytestmark = pytest.mark.platforms("slack")


@pytest.mark.parametrize("obstacle", ["locked", "no threads"])
async def test_an_answer_and_its_file_go_to_the_channel_if_the_thread_takes_none(
    chat, workspace, obstacle
):
    (workspace / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    await chat.start()
    team = chat.group()
    root = await chat.owner.at(team).send("lunch?")
    channel = chat.simulator.workspace.channels[team]
    if obstacle == "locked":
        channel.locked_threads.add(root)
    else:
        channel.takes_threads = False
    card = await chat.owner.at(team, root).ask("echo 'Here: ![chart](a.png)'", mention=True)
    assert "Here" in card
    await chat.file("a.png")
    assert {(shown.chat, shown.thread) for shown in chat.stage.shown} == {(team, None)}


async def test_a_command_in_code_that_was_sent_through_an_app_runs(chat):
    await chat.start()
    code = {"type": "text", "text": "!whoami", "style": {"code": True}}
    blocks = [
        {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": [code]}]}
    ]
    fields = {"blocks": blocks, "bot_id": "BOTHER", "app_id": "AOTHER"}
    await chat.simulator.send(chat.owner.id, chat.owner.chat, "`!whoami`", fields=fields)
    await chat.sees("with the role owner")


@pytest.mark.usefixtures("unlike_slack")
async def test_slacks_own_messages_get_no_reply_and_an_unknown_one_does(chat):
    await chat.start()
    slack, owner = chat.simulator, chat.owner
    for fields in ({"user": "USLACK"}, {"user": "USLACKBOT"}, {"subtype": "pinned_item"}):
        assert await chat.ignores(slack.send(owner.id, owner.chat, "hello", fields=fields))
    await slack.send(owner.id, owner.chat, "", fields={"subtype": "not_invented_yet"})
    await chat.sees("I cannot read this kind of message")


async def test_a_recycled_socket_costs_no_catch_up(chat):
    slack = chat.simulator
    assert "one" in await chat.owner.ask("echo one")
    # Each catch-up follows a new connection, which begins with this call.
    slack.answer_with("auth.test", "service_unavailable")
    [old] = slack.sockets
    await slack.ask_to_reconnect("warning")
    await slack.until(lambda: len(slack.sockets) == 2)
    assert "two" in await chat.owner.ask("echo two")
    await old.close()
    assert "three" in await chat.owner.ask("echo three")
    assert (len(slack.sockets), len(slack.workspace.errors["auth.test"])) == (1, 1)
