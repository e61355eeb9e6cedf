import asyncio
import random
from dataclasses import replace

import pytest

from bot.testing.platform import NotAcknowledged, Room
from connectors.base import Groups, Sent
from connectors.card import Button, Card, Quote, Status, Step
from connectors.errors import Gone, TryAgain
from connectors.model import Address, Attachment, Message, Person
from connectors.web import intake
from connectors.web.feed import MAX_BACKLOG, Feed
from connectors.web.records import Chat

HERE = Address(chat="c")
YOU = Person(id="you")
WORKING = Card(
    status=Status(label="Working", tone="busy"),
    buttons=(Button(label="Stop", action="stop:1"),),
    is_live=True,
)
ASKING = Card(
    status=Status(label="Waiting", tone="attention"),
    buttons=(Button(label="Allow", action="allow:1"),),
)


async def test_a_message_arrives_once_however_often_it_is_sent(site, visitor):
    message = await visitor.send("you", "c", "<b>hi</b>")
    await visitor.redeliver(message)
    expected = Message(id=message, chat="c", sender=YOU, text="<b>hi</b>", is_direct=True)
    assert site.bot.events == [expected]
    assert [entry["text"] for entry in await site.history("c")] == ["<b>hi</b>"]
    assert await site.say("c", "something else", message=message) == 409


async def test_a_failed_commit_leaves_no_trace_and_can_be_retried(site, visitor):
    site.bot.is_broken = True
    with pytest.raises(NotAcknowledged) as failure:
        await visitor.send("you", "c", "hi")
    assert await site.history("c") == await site.chats() == []
    site.bot.is_broken = False
    await visitor.redeliver(failure.value.message)
    assert [event.text for event in site.bot.events] == ["hi"]


async def test_a_failed_repeat_keeps_the_accepted_message(site):
    await site.say("c", "hi")
    site.bot.is_broken = True
    assert await site.say("c", "hi") == 503
    assert [entry["is_pending"] for entry in await site.history("c")] == [False]


async def test_a_message_in_doubt_keeps_its_place_before_the_reply(site, monkeypatch):
    site.bot.may_commit.clear()
    with monkeypatch.context() as patch:
        patch.setattr(intake, "COMMIT_SECONDS", 0)
        assert await site.say("c", "question") == 503
    await site.stop()
    await site.connector.post(HERE, Card(text="answer"), key="k")
    await site.start()
    assert [entry["is_pending"] for entry in await site.history("c")] == [True, False]
    site.bot.may_commit.set()
    assert await site.say("c", "question") == 204
    history = [(entry["author"], entry["is_pending"]) for entry in await site.history("c")]
    assert history == [("person", False), ("bot", False)]


async def test_stopping_lets_an_acknowledgement_finish(site, visitor):
    site.bot.may_commit.clear()
    writes = site.store.writes
    sending = asyncio.create_task(site.say("c", "hi"))
    await site.until(lambda: site.store.writes > writes)
    assert not sending.done()
    site.listening.cancel()
    site.bot.may_commit.set()
    assert await sending == 204


async def test_a_slow_write_in_one_conversation_holds_up_no_other(site, monkeypatch):
    async def put(collection, key, value):
        if collection == "messages/slow":
            has_begun.set()
            await may_end.wait()
        await plain_put(collection, key, value)

    plain_put, has_begun, may_end = site.store.put, asyncio.Event(), asyncio.Event()
    monkeypatch.setattr(site.store, "put", put)
    slow = asyncio.create_task(site.say("slow", "first"))
    await has_begun.wait()
    assert await site.say("other", "second") == 204
    may_end.set()
    assert await slow == 204
    assert [event.text for event in site.bot.events] == ["second", "first"]


async def test_a_broken_store_means_try_again(site):
    site.store.is_broken = True
    assert await site.say("c", "hi") == 503
    assert site.bot.events == []
    with pytest.raises(TryAgain, match="the disk is full"):
        await site.connector.post(HERE, Card(text="hi"), key="k")


async def test_posting_needs_no_server_and_happens_once(site):
    await site.stop()
    assert await site.connector.find(HERE, key="k", since=0) is None
    sent, again = await asyncio.gather(
        *(site.connector.post(HERE, Card(text="draft"), key="k") for _ in range(2))
    )
    await site.connector.edit(sent, Card(text="final"))
    await site.stop()
    assert await site.connector.post(HERE, Card(text="draft"), key="k") == sent == again
    assert await site.connector.find(HERE, key="k", since=0) == sent
    await site.start()
    assert [entry["card"]["text"] for entry in await site.history("c")] == ["final"]


async def test_what_is_not_there_is_gone(site):
    with pytest.raises(Gone):
        await site.connector.edit(Sent(id="card.k", chat="c"), Card(text="hi"))
    with pytest.raises(Gone):
        await site.connector.post(Address(chat="a/b"), Card(text="hi"), key="k")
    with pytest.raises(Gone):
        await site.connector.rename_group("c", name="Name", key="k")
    with pytest.raises(Gone):
        await anext(site.connector.download(Attachment(name="a", ref="c/f")))
    click = {"id": "1", "message": "card.k", "action": "stop"}
    assert (await site.call("POST", "/api/chats/c/clicks", json=click))[0] == 404


async def test_progress_is_shown_but_not_stored(site, visitor):
    sent = await site.connector.post(HERE, WORKING, key="k")
    writes = site.store.writes
    for word in ("one", "two", "three"):
        card = replace(WORKING, text=word, steps=(Step(title=word, state="done"),), footer=word)
        await site.connector.edit(sent, card)
    await visitor.until(lambda: visitor.shown and "three" in visitor.shown[0].text)
    assert (await site.history("c"))[0]["card"]["text"] == "three"
    assert site.store.writes == writes

    await site.connector.edit(sent, replace(card, buttons=ASKING.buttons))
    await site.stop()
    await site.start()
    [entry] = await site.history("c")
    assert (entry["card"]["text"], entry["card"]["buttons"][0]["label"]) == ("three", "Allow")


async def test_a_visitor_follows_one_card_through_a_restart(site, visitor):
    sent = await site.connector.post(HERE, WORKING, key="k")
    for length in range(1, 9):
        await site.connector.edit(sent, replace(WORKING, text="x" * length))
    await visitor.until(lambda: visitor.shown and "x" * 8 in visitor.shown[0].text)
    [shown] = visitor.shown
    await site.stop()
    with pytest.raises(NotAcknowledged):
        await visitor.click("you", shown, "Stop")
    final = Card(
        status=Status(label="Done", tone="success"),
        steps=(Step(title="Read a.py", state="done"),),
        text="**bold** @all",
        quote=Quote(title="Run", body="a < b"),
        notes=((YOU, ", it is ready"),),
        footer="1 s",
    )
    await site.connector.edit(sent, final)
    await site.start()
    await visitor.open(site.bot.link)

    assert [message is shown for message in visitor.shown] == [True]
    assert shown.text == "Done\nRead a.py\n**bold** @all\nRun\na < b\n@you, it is ready\n1 s"
    assert (shown.history[-1], shown.buttons, shown.mentions) == (shown.text, [], {"you"})
    await visitor.click("you", shown, "Stop")
    await visitor.click("you", shown, "Stop")
    clicks = [(click.chat, click.message, click.action) for click in site.bot.events]
    assert clicks == [("c", sent.id, "stop:1")] * 2


async def test_a_visitor_reads_long_histories_and_long_cards(site, visitor):
    texts = [str(number) for number in range(120)]
    await site.stop()
    for text in texts:
        await site.connector.post(HERE, Card(text=text), key=text)
    await site.start()
    await visitor.open(site.bot.link)
    assert [shown.text for shown in visitor.shown] == texts
    longest = "字" * (site.connector.limits.text_size - 1) + "\ud800"
    await site.connector.post(HERE, Card(text=longest), key="long")
    assert await visitor.until(lambda: visitor.shown[-1].text == longest)


async def test_files_travel_both_ways_in_pieces(site, visitor):
    content = random.randbytes(2**20 + 1)
    await visitor.send("you", "c", "", files=[("../报告 (1).pdf", content), ("empty", b"")])
    large, empty = site.bot.events[0].attachments
    pieces = [piece async for piece in site.connector.download(large)]
    assert (large.name, large.size, b"".join(pieces)) == ("../报告 (1).pdf", len(content), content)
    assert max(map(len, pieces)) <= 256 * 1024
    assert [piece async for piece in site.connector.download(empty)] == []

    for _ in range(2):
        await site.connector.upload(HERE, name="结果.csv", content=content, key="k")
    await visitor.until(lambda: visitor.shown)
    assert visitor.shown[0].files == {"结果.csv": content}
    assert len(await site.history("c")) == 2


async def test_groups(site, visitor):
    connector = site.connector
    assert isinstance(connector, Groups)
    group = await connector.create_group(name="First", person="you", key="k")
    await connector.rename_group(group.chat, name="Second", key="k")
    assert await connector.create_group(name="First", person="you", key="k") == group
    await visitor.send("you", group.chat, "hi")
    await connector.archive_group(group.chat, name="Second")
    await visitor.until(lambda: visitor.rooms and visitor.rooms[0].is_archived)
    assert visitor.rooms == [Room(id=group.chat, name="Second", people={"you"}, is_archived=True)]
    assert [(event.is_direct, event.mentions_bot) for event in site.bot.events] == [(False, True)]


async def test_conversations_are_titled_and_the_latest_comes_first(site):
    await site.say("a", "/help")
    await site.say("b", "  fix\nthe tests")
    await site.connector.post(Address(chat="you", to_person=True), Card(text="hi"), key="k")
    await site.say("a", "plan the release", message="m2")
    await site.say("a", "and more", message="m3")
    await site.stop()
    await site.start()
    titles = [(chat["id"], chat["title"]) for chat in await site.chats()]
    assert titles == [("a", "plan the release"), ("notices", ""), ("b", "fix the tests")]


async def test_a_conversation_says_what_it_is_doing(site):
    sent = await site.connector.post(HERE, Card(text="hi"), key="k")
    for card, activity in [
        (WORKING, "working"),
        (replace(ASKING, is_live=True), "attention"),
        (Card(text="done"), "idle"),
        (ASKING, "attention"),
    ]:
        await site.connector.edit(sent, card)
        assert (await site.chats())[0]["activity"] == activity
    await site.say("c", "never mind")
    assert (await site.chats())[0]["activity"] == "idle"


async def test_a_slow_page_gets_the_latest_and_a_stuck_one_is_dropped():
    feed = Feed()
    with feed.follow() as follower:
        for number in range(MAX_BACKLOG * 2):
            feed.publish(Chat(id="c", updated=number))
        assert await follower.take(patience=0) == [Chat(id="c", updated=number)]
        for number in range(MAX_BACKLOG * 2):
            feed.publish(Chat(id=str(number)))
        assert (follower.is_open, await follower.take(patience=0)) == (False, [])
