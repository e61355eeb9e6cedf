"""A forward and the comment that is sent with it."""

import asyncio

import pytest

from bot.testing.listener import Recorder
from bot.testing.platform import PATIENCE, NotAcknowledged
from connectors.lark import forwards


@pytest.fixture(autouse=True)
def long_wait(monkeypatch):
    """Longer than a test would wait, so that nothing but the next message ends it."""
    monkeypatch.setattr(forwards, "WAIT", 2 * PATIENCE)


async def forward(lark, sender, chat):
    """Forward a message. Returns its id, and a task that waits for its acknowledgement."""
    held = await lark.send_content(
        sender, lark.group("far"), "text", {"text": "it broke"}, is_heard=False
    )
    sent = await lark.send_content(
        sender, chat, "merge_forward", {}, forwarding=[held], is_heard=False
    )
    acknowledged = asyncio.create_task(lark.redeliver(sent))
    await asyncio.sleep(0)  # It is written to the socket before whatever follows.
    return sent, acknowledged


@pytest.mark.platforms("lark")
@pytest.mark.parametrize("in_group", [False, True])
@pytest.mark.parametrize("is_quoting", [False, True])
async def test_they_are_one_turn(chat, stored, in_group, is_quoting):
    chat.use_puppet()
    await chat.start()
    lark, where = chat.stage, chat.group() if in_group else chat.member.chat
    sent, acknowledged = await forward(lark, chat.member.id, where)
    comment = {"text": "@_user_1 please look"}
    more = {"mentions": [lark.tenant.bot], "quoting": sent if is_quoting else None}
    await lark.send_content(chat.member.id, where, "text", comment, **more)
    await acknowledged
    assert (await chat.sees("please look")).shown.text.count("it broke") == 1
    assert stored("count(*) FROM turns") == [(1,)]


async def test_the_forward_is_not_new_when_it_comes_again(
    lark, heard, connect, listen, ann, dm, monkeypatch
):
    sent, acknowledged = await forward(lark, ann, dm.chat)
    comment = await lark.send(ann, dm.chat, "please look")
    await acknowledged
    assert [(event.id, event.unfetched) for event in heard.events] == [(comment, sent)]

    monkeypatch.setattr(forwards, "WAIT", 0)
    await listen(restarted := connect(), again := Recorder())
    await lark.redeliver(sent)
    missed = await restarted.missed(dm, since=0)
    assert [message.id for message in again.events + missed.messages] == [comment]


async def test_neither_is_acknowledged_unless_both_are_stored(lark, heard, ann, dm, monkeypatch):
    heard.is_broken = True
    sent, acknowledged = await forward(lark, ann, dm.chat)
    for sending in (lark.send(ann, dm.chat, "please look"), acknowledged):
        with pytest.raises(NotAcknowledged):
            await sending
    heard.is_broken = False
    monkeypatch.setattr(forwards, "WAIT", 0)
    await lark.redeliver(sent)
    assert [event.id for event in heard.events] == [sent]


async def test_others_do_not_wait_and_a_command_is_no_comment(lark, heard, ann):
    group = lark.group("team", [ann])
    sent, acknowledged = await forward(lark, ann, group)
    other = await lark.send(lark.person("bo"), group, "hello")
    command = await lark.send(ann, group, "/status")
    await acknowledged
    assert [event.id for event in heard.events] == [other, sent, command]


async def test_a_missed_forward_comes_with_the_comment_that_quotes_it(lark, connector, ann, dm):
    sent = await lark.send_content(ann, dm.chat, "merge_forward", {}, is_heard=False)
    await lark.send_content(ann, dm.chat, "text", {"text": "look"}, quoting=sent, is_heard=False)
    (message,) = (await connector.missed(dm, since=0)).messages
    assert (message.text, message.unfetched) == ("look", sent)
