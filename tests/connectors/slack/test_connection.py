import asyncio
import logging

import pytest

from bot.testing.platform import NotAcknowledged
from connectors.card import Button, Card
from connectors.errors import Refused, TryAgain
from connectors.model import Message, Person
from connectors.slack import connection

IGNORED = {"type": "email_domain_changed", "email_domain": "example.com", "event_ts": "1.0"}


@pytest.fixture
def arrived(recorder, monkeypatch):
    """Each event as `accept` is called with it, before any commit."""
    queue, accept = asyncio.Queue(), recorder.accept

    async def note(event):
        queue.put_nowait(event)
        await accept(event)

    monkeypatch.setattr(recorder, "accept", note)
    return queue


async def test_a_mention_and_its_retry_are_one_message(
    slack, listening, recorder, arrived, owner, channel
):
    other = slack.person("member")
    sent = await slack.send(owner, channel, f"a < b @{other}", thread="1.0", mention=True)
    await slack.redeliver(sent)
    expected = Message(
        id=sent,
        chat=channel,
        thread="1.0",
        sender=Person(id=owner),
        text=f"a < b @{other}",
        mentions_bot=True,
        mentions=(Person(id=other),),
    )
    assert [arrived.get_nowait() for _ in range(4)] == [expected] * 4
    assert recorder.events == [expected]


async def test_who_is_speaking_and_where(slack, listening, recorder, owner, channel):
    await slack.send(owner, slack.direct_chat(owner), "hello")
    await slack.send(slack.outsider("vendor"), channel, "@all hello")
    await slack.send(slack.other_bot("ci"), channel, "hello")
    assert [
        (m.is_direct, m.sender.is_external, m.sender.is_bot, m.mentions_bot)
        for m in recorder.events
    ] == [(True, False, False, False), (False, True, False, False), (False, False, True, False)]


async def test_the_acknowledgement_waits_for_the_commit(
    slack, listening, recorder, arrived, owner, channel
):
    recorder.may_commit.clear()
    sending = asyncio.create_task(slack.send(owner, channel, "hello"))
    await arrived.get()
    await slack.emit(IGNORED)  # a whole round trip on the same socket
    assert not sending.done()
    recorder.may_commit.set()
    assert await sending == recorder.events[0].id


@pytest.mark.parametrize("kind", ["message", "command", "click"])
async def test_a_failed_commit_is_not_acknowledged(
    slack, connector, listening, recorder, arrived, owner, here, kind, caplog
):
    await connector.post(here, Card(buttons=(Button(label="Stop", action="stop"),)), key="k")
    act = {
        "message": lambda: slack.send(owner, here.chat, "hello"),
        "command": lambda: slack.slash_command(owner, here.chat),
        "click": lambda: slack.click(owner, slack.shown[0], "Stop"),
    }[kind]
    recorder.is_broken = True
    acting = asyncio.create_task(act())
    await arrived.get()
    recorder.is_broken = False
    await slack.send(owner, here.chat, "the connection lives on")
    await slack.drop_sockets()
    with pytest.raises(NotAcknowledged):
        await acting
    assert [event.text for event in recorder.events] == ["the connection lives on"]
    assert "the disk is full" in caplog.text


async def test_a_burst_is_accepted_in_order(
    slack, listening, recorder, owner, channel, monkeypatch
):
    monkeypatch.setattr(connection, "MAX_IN_FLIGHT", 8)
    await asyncio.gather(
        *(
            slack.send(owner, channel, f"/{n}", mention=n % 2 == 0)
            if n % 3
            else slack.slash_command(owner, channel, str(n))
            for n in range(60)
        )
    )
    assert [event.text for event in recorder.events] == [f"/{n}" for n in range(60)]


@pytest.mark.usefixtures("unlike_slack")
async def test_what_is_ignored_is_acknowledged(slack, connector, listening, recorder, owner, here):
    sent = await connector.post(here, Card(text="our own"), key="k")
    await connector.edit(sent, Card(text="our own edit"))
    await slack.emit({"type": "app_home_opened", "user": owner})
    await slack.emit({"type": "member_joined_channel", "user": owner, "channel": here.chat})
    await slack.emit({"type": "message", "subtype": "message_deleted", "channel": here.chat})
    await slack.deliver("interactive", {"type": "shortcut", "callback_id": "x"})
    await slack.deliver("not_invented_yet", {})
    assert recorder.events == []


async def test_a_malformed_event_does_not_end_the_connection(
    slack, listening, recorder, owner, channel, caplog
):
    await slack.sockets[0].send_str("not JSON")
    await slack.sockets[0].send_json({"envelope_id": "1", "payload": "not an object"})
    await slack.send(owner, channel, "hello")
    assert len(recorder.events) == 1
    assert "not a JSON object" in caplog.text


async def test_clicks(slack, connector, listening, recorder, owner, here):
    card = Card(buttons=(Button(label="Allow", action="allow:<1>&"),))
    sent = await connector.post(here, card, key="k")
    await slack.click(owner, slack.shown[0], "Allow")
    await connector.edit(sent, Card(text="Allowed"))
    await slack.click(owner, slack.shown[0], "Allow")
    assert [(c.chat, c.message, c.sender.id, c.action) for c in recorder.events] == [
        (here.chat, sent.id, owner, "allow:<1>&")
    ] * 2


async def test_joining_a_channel(slack, listening, recorder, owner, channel):
    await slack.add_bot(owner, channel)
    [joined] = recorder.events
    assert (joined.chat, joined.inviter) == (channel, Person(id=owner))


async def test_cancelling_lets_an_acknowledgement_finish(
    slack, listening, recorder, arrived, owner, channel
):
    recorder.may_commit.clear()
    sending = asyncio.create_task(slack.send(owner, channel, "hello"))
    await arrived.get()
    listening.cancel()
    asyncio.get_running_loop().call_soon(recorder.may_commit.set)
    assert await sending == recorder.events[0].id
    with pytest.raises(asyncio.CancelledError):
        await listening


async def test_a_stuck_commit_does_not_hold_up_closing(
    slack, listening, recorder, arrived, owner, channel, monkeypatch
):
    monkeypatch.setattr(connection, "ACK_DEADLINE", 0.01)
    recorder.may_commit.clear()
    sending = asyncio.create_task(slack.send(owner, channel, "hello"))
    await arrived.get()
    listening.cancel()
    with pytest.raises(NotAcknowledged):
        await sending


async def test_a_dropped_socket_ends_it_and_the_next_one_works(
    slack, connector, listening, listen, recorder, owner, channel
):
    await slack.drop_sockets()
    with pytest.raises(TryAgain, match="closed"):
        await listening
    sending = asyncio.create_task(slack.send(owner, channel, "hello"))
    await listen(connector)
    assert await sending == recorder.events[0].id


async def test_a_disconnect_envelope_ends_it(slack, listening):
    await slack.ask_to_reconnect()
    assert await listening is None
    await slack.until(lambda: not slack.sockets)


async def test_silence_ends_it(slack, connector, recorder, monkeypatch):
    monkeypatch.setattr(connection, "HEARTBEAT", 0.05)
    listening = asyncio.create_task(connector.listen(recorder))
    await slack.until(lambda: slack.sockets)
    slack.go_silent()
    with pytest.raises(TryAgain, match="silent"):
        await listening


@pytest.mark.parametrize("token", ["bot_token", "app_token"])
async def test_a_refused_token_is_named(slack, connect, recorder, token, caplog):
    caplog.set_level(logging.DEBUG)
    with pytest.raises(Refused, match=rf"{token} \(invalid_auth\)") as raised:
        await connect(slack, **{token: "made-up-and-wrong"}).listen(recorder)
    assert "made-up" not in str(raised.value) + caplog.text


async def test_the_environment_does_not_change_bolt(
    slack, connector, listen, recorder, owner, channel, monkeypatch, tmp_path, caplog
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("SLACK_CLIENT_ID", "SLACK_CLIENT_SECRET", "SLACK_BOT_TOKEN"):
        monkeypatch.setenv(name, "made-up")
    await listen(connector)
    await slack.send(owner, channel, "private words")
    assert [event.text for event in recorder.events] == ["private words"]
    assert list(tmp_path.iterdir()) == []
    assert "made-up" not in caplog.text
    assert "private words" not in caplog.text
