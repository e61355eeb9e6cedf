"""Slack recycles each socket after some hours, and warns about ten seconds before."""

import asyncio

import pytest

from connectors.errors import TryAgain
from connectors.slack import connection


async def replaced(slack):
    """Warn the bot, and return its old socket once it has a new one."""
    [old] = slack.sockets
    await slack.ask_to_reconnect("warning")
    await slack.until(lambda: len(slack.sockets) == 2)
    # Once any event on it is acknowledged, the bot has read the new socket's hello.
    await slack.emit({"type": "email_domain_changed", "email_domain": "a.test", "event_ts": "1.0"})
    return old


async def test_both_sockets_are_read_and_the_connection_goes_on(
    slack, listening, recorder, owner, channel
):
    recorder.is_connected.clear()
    for number in range(3):
        old = await replaced(slack)
        new = await slack.send(owner, channel, f"new {number}")
        slack.silent.add(successor := slack.sockets[-1])
        await slack.send(owner, channel, f"old {number}")
        await slack.redeliver(new)
        await slack.ask_to_reconnect()
        slack.silent.remove(successor)
        await slack.until(lambda old=old: old not in slack.sockets)
    await slack.send(owner, channel, "last")
    texts = [event.text for event in recorder.events]
    assert texts == ["new 0", "old 0", "new 1", "old 1", "new 2", "old 2", "last"]
    assert not listening.done()
    assert not recorder.is_connected.is_set()


async def test_an_event_in_flight_is_acknowledged_on_the_old_socket(
    slack, listening, recorder, owner, channel
):
    recorder.may_commit.clear()
    sending = asyncio.create_task(slack.send(owner, channel, "hello"))
    await asyncio.sleep(0)
    await replaced(slack)
    recorder.may_commit.set()
    assert await sending == recorder.events[0].id


async def test_an_old_socket_that_slack_leaves_open_is_closed(slack, listening, monkeypatch):
    monkeypatch.setattr(connection, "OVERLAP", 0.01)
    [old] = slack.sockets
    await slack.ask_to_reconnect("warning")
    await slack.until(lambda: slack.sockets and old not in slack.sockets)
    assert not listening.done()


async def test_a_gap_between_the_sockets_ends_the_connection(slack, listening):
    await slack.ask_to_reconnect("warning")
    await slack.ask_to_reconnect("refresh_requested")
    assert await listening is None
    await slack.until(lambda: not slack.sockets)


async def test_a_new_socket_that_fails_ends_the_connection(slack, listening):
    slack.answer_with("apps.connections.open", "service_unavailable")
    await slack.ask_to_reconnect("warning")
    with pytest.raises(TryAgain, match="service_unavailable"):
        await listening
    await slack.until(lambda: not slack.sockets)


@pytest.mark.parametrize("reason", ["too_many_websockets", "link_disabled"])
async def test_being_turned_away_asks_for_a_pause_and_says_why(slack, listening, reason):
    await slack.ask_to_reconnect(reason)
    with pytest.raises(TryAgain, match=reason) as raised:
        await listening
    assert raised.value.after == connection.BACK_OFF


async def test_the_eleventh_socket_never_counts_as_connected(slack, connect, listen, recorder):
    for _ in range(10):
        await listen(connect(slack))
    recorder.is_connected.clear()
    with pytest.raises(TryAgain, match="any other program"):
        await connect(slack).listen(recorder)
    assert not recorder.is_connected.is_set()
