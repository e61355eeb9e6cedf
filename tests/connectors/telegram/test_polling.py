import asyncio
import traceback

import pytest

from bot.testing.gateway import eventually
from connectors.card import Card
from connectors.errors import ConnectorError, Refused, TryAgain
from connectors.model import Address, Attachment
from connectors.telegram import PLATFORM, polling


def write(telegram, person, text, **fields):
    return telegram.write(person, person, {"text": text, **fields})


async def test_an_update_is_confirmed_only_after_its_commit(
    telegram, connector, listen, recorder, ann
):
    recorder.is_broken = True
    telegram.updates.add(write(telegram, ann, "precious"))
    with pytest.raises(TryAgain, match="the disk is full") as raised:
        await connector.listen(recorder)
    assert raised.value.after
    assert len(telegram.updates.pending) == 1

    recorder.is_broken = False
    await listen(connector)
    await telegram.until(lambda: not telegram.updates.pending)
    assert [event.text for event in recorder.events] == ["precious"]


async def test_a_backlog_comes_in_order_and_no_album_is_cut(
    telegram, connector, listen, recorder, ann
):
    telegram.updates.add(*(write(telegram, ann, str(number)) for number in range(98)))
    album = asyncio.create_task(telegram.send(ann, ann, "98", files=[("a", b"a")] * 5))
    await eventually(lambda: len(telegram.updates.pending) == 103)
    await listen(connector)
    await album
    assert [event.text for event in recorder.events] == [str(number) for number in range(99)]
    assert len(recorder.events[-1].attachments) == 5


async def test_an_album_whose_parts_come_apart_is_one_message(telegram, listening, recorder, ann):
    def part(name):
        fields = {"media_group_id": "1", "document": telegram.world.file(name, b"x")}
        return telegram.write(ann, ann, fields)

    await telegram.until(lambda: telegram.updates.poll)
    telegram.updates.add(part("a"))
    await telegram.until(lambda: not telegram.updates.poll)
    await telegram.emit(part("b"))
    [message] = recorder.events
    assert [attachment.name for attachment in message.attachments] == ["a", "b"]


async def test_lower_update_ids_after_a_quiet_week_are_not_skipped(
    telegram, connector, listen, recorder, ann, monkeypatch
):
    monkeypatch.setattr(polling, "POLL_SECONDS", 1)
    await listen(connector)
    await telegram.send(ann, ann, "before")
    confirming = telegram.updates.poll
    await telegram.until(lambda: telegram.updates.poll not in (None, confirming))
    telegram.updates.next_id = 7
    await telegram.send(ann, ann, "after")
    assert [event.text for event in recorder.events] == ["before", "after"]


@pytest.mark.usefixtures("unlike_telegram")
async def test_an_unreadable_update_holds_up_no_other(telegram, listening, recorder, ann):
    await telegram.emit({"message": {"text": "from nowhere"}}, write(telegram, ann, "next"))
    assert [event.text for event in recorder.events] == ["next"]


async def test_a_second_poller_is_named_and_waited_for(telegram, connect, listen, listening):
    await telegram.until(lambda: telegram.updates.poll)
    await listen(connect())
    with pytest.raises(TryAgain, match="Another program polls") as raised:
        await listening
    assert raised.value.after >= 10


async def test_a_webhook_is_named_and_left_alone(telegram, connector, recorder):
    telegram.world.webhook = "https://example.com/hook"
    with pytest.raises(TryAgain, match="has a webhook"):
        await connector.listen(recorder)
    assert not recorder.is_connected.is_set()


async def test_a_silent_connection_is_noticed(telegram, connector, listen, monkeypatch):
    monkeypatch.setattr(polling, "POLL_SECONDS", 1)
    listening = await listen(connector)
    monkeypatch.setattr(polling, "SLACK_SECONDS", 0.2)
    earlier = telegram.updates.poll
    await telegram.until(lambda: telegram.updates.poll not in (None, earlier))
    await telegram.until(lambda: telegram.updates.poll)
    telegram.go_silent()
    with pytest.raises(TryAgain, match="went silent"):
        await listening


async def test_a_wrong_token_is_refused_for_good(telegram, connect, recorder):
    with pytest.raises(Refused, match="refused bot_token"):
        await connect(bot_token=f"{telegram.world.token}x").listen(recorder)


@pytest.mark.parametrize("token", ["", "xoxb-1", "1:a/../b", "1:a b", "1:é"])
def test_a_token_that_is_none_is_refused_unseen(token):
    with pytest.raises(ValueError, match="BotFather") as raised:
        PLATFORM.settings(bot_token=f"{token}made-up")
    assert "made-up" not in str(raised.value)


async def test_no_failure_shows_the_token(telegram, connect, ann):
    async def download(connector):
        return [chunk async for chunk in connector.download(file)]

    async def post(connector):
        await connector.post(Address(chat=ann), Card(text="hi"), key="k")

    async with type(telegram)() as closed:
        pass
    file = Attachment(name="a", ref=telegram.world.file("a", b"a")["file_id"])
    faults = "lose_answer", "server_error", "rate_limit", "refuse"
    telegram.fail("post", *faults)
    telegram.fail("download", *faults)
    urls = [telegram.url] * len(faults) + [closed.url, f"{telegram.url}/elsewhere"]
    for connector in (connect(api_url=url) for url in urls):
        for call in (post, download):
            with pytest.raises(ConnectorError) as raised:
                await call(connector)
            assert "made-up" not in "".join(traceback.format_exception(raised.value))
