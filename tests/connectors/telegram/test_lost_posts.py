"""A post whose answer was lost is found, and no other message is ever taken for it."""

import aiohttp
import pytest

from connectors.card import Button, Card
from connectors.errors import Uncertain
from connectors.model import Address

CARD = Card(text="**hello** @you", buttons=(Button(label="Stop", action="stop:1"),))


@pytest.fixture(autouse=True)
async def begun(hear, ann):
    await hear("hi")
    await hear("hi", chat=ann)


@pytest.fixture
def lose(telegram, connector, here):
    async def post(fault, *, to=here, card=CARD, key="lost"):
        telegram.fail("post", fault)
        with pytest.raises(Uncertain):
            await connector.post(to, card, key=key)

    return post


def visible(telegram):
    return [shown for shown in telegram.shown if not shown.is_deleted]


async def as_another_program(telegram, chat, **content):
    url = f"{telegram.url}/bot{telegram.world.token}/sendMessage"
    async with aiohttp.ClientSession() as session:
        (await session.post(url, json={"chat_id": int(chat), **content})).raise_for_status()


@pytest.mark.parametrize("card", [CARD, Card(text="# Title\n\n- a")])
@pytest.mark.parametrize("place", ["group", "topic", "direct"])
async def test_it_is_found_among_other_messages(telegram, connector, lose, group, ann, place, card):
    to = Address(chat={"group": group, "topic": telegram.topic(group, "a"), "direct": ann}[place])
    telegram.write(ann, to.chat, {"text": "not yet heard"})
    await connector.post(Address(chat=telegram.person("bob")), card, key="elsewhere")
    await lose("lose_answer", to=to, card=card)
    await connector.post(to, card, key="the same words")
    found = await connector.find(to, key="lost", since=0)
    assert (found.id, found.chat) == (telegram.shown[1].id, to.chat)
    assert [len(shown.history) for shown in visible(telegram)] == [1, 1, 1]
    assert telegram.refusals == []


async def test_a_reply_to_a_found_post_is_in_its_thread(connector, lose, hear, group):
    to = Address(chat=group, thread=(await hear("question")).id)
    await lose("lose_answer", to=to)
    found = await connector.find(to, key="lost", since=0)
    assert (await hear("sure?", thread=found.id)).thread == to.thread


async def test_a_post_that_never_arrived_leaves_no_trace(telegram, connector, lose, here):
    await lose("server_error")
    assert await connector.find(here, key="lost", since=0) is None
    assert telegram.shown == []


async def test_another_programs_message_is_left_alone(telegram, connector, lose, here):
    await lose("server_error")
    await as_another_program(telegram, here.chat, text="The backup failed.")
    assert await connector.find(here, key="lost", since=0) is None
    assert [shown.history for shown in visible(telegram)] == [["The backup failed."]]


async def test_of_two_posts_that_say_the_same_neither_takes_the_others(connector, lose, here):
    await lose("server_error")
    await lose("lose_answer", key="twin")
    assert await connector.find(here, key="lost", since=0) is None


async def test_the_same_words_from_before_the_post_are_not_taken(telegram, connector, lose, here):
    await as_another_program(telegram, here.chat, text="hello")
    telegram.world.posts[telegram.shown[0].id].message["date"] -= 60
    await lose("server_error", card=Card(text="hello"))
    assert await connector.find(here, key="lost", since=0) is None


async def test_a_look_whose_own_answer_is_lost_is_the_last(telegram, connector, lose, here):
    await lose("lose_answer")
    telegram.fail("post", "lose_answer")
    with pytest.raises(Uncertain):
        await connector.find(here, key="lost", since=0)
    assert await connector.find(here, key="lost", since=0) is None
    assert len(telegram.shown) == 2


async def test_a_file_whose_answer_was_lost_is_not_sent_again(telegram, connector, here):
    telegram.fail("upload", "lose_answer")
    with pytest.raises(Uncertain):
        await connector.upload(here, name="a.txt", content=b"a", key="k")
    sent = await connector.upload(here, name="a.txt", content=b"a", key="k")
    [shown] = visible(telegram)
    assert (shown.id, shown.text, shown.files) == (sent.id, "", {"a.txt": b"a"})
