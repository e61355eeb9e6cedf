"""A topic for each session, and what happens when a topic goes."""

import signal

import pytest

pytestmark = pytest.mark.platforms("telegram")


@pytest.fixture
def forum(chat):
    return chat.stage.forum("team", bot_manages_topics=True)


async def in_its_topic(chat, sender, text="echo $((6 * 7))x", **how):
    """The sender, in the topic that their message made, once its turn is done."""
    before = len(chat.stage.rooms)
    await sender.send(text, **how)
    [room] = await chat.stage.until(lambda: chat.stage.rooms[before:])
    await chat.sees("Done", where=room.id)
    return sender.at(room.id)


async def test_in_a_forum_each_session_has_a_topic(chat, forum):
    member = await in_its_topic(chat, chat.member.at(forum), mention=True)
    link = f"https://t.me/c/{forum[4:].lstrip('0')}/{member.chat.partition('_')[2]}"
    assert f"[echo $((6 * 7))x]({link})" in await chat.sees("a topic of its own", where=forum)
    assert "no mention" in await chat.owner.at(member.chat).ask("echo no mention")
    assert "Turns so far: 2" in await member.say("/status")
    await member.say("/rename Our own name")
    await chat.stage.until(lambda: chat.stage.rooms[0].name == "Our own name")
    other = await in_its_topic(chat, chat.member.at(forum), "/new true", mention=True)
    assert "Turns so far: 1" in await other.say("/status")


async def test_a_topic_needs_a_mention_if_its_forum_always_does(chat, forum):
    chat.bot["mention"] = "always"
    member = await in_its_topic(chat, chat.member.at(forum), mention=True)
    await chat.sees("a topic of its own")
    assert await chat.ignores(member.send("echo unmentioned"))


async def test_without_the_right_a_session_has_a_thread_and_nothing_is_said(chat):
    forum = chat.stage.forum("team", bot_manages_topics=False)
    first = await chat.member.at(forum).ask("echo first", mention=True)
    chat.stage.world.chats[int(forum)].bot_manages_topics = True
    second = await chat.member.at(forum).ask("echo second", mention=True)
    assert chat.stage.shown == [first.shown, second.shown]
    assert first.shown.thread
    assert chat.stage.rooms == [], "it is not asked again at once"

    await chat.restart()
    assert "Turns so far: 1" in await chat.member.at(forum, first.shown.id).say("/status")
    assert "more" in await chat.member.at(forum, first.shown.id).ask("echo more")
    await in_its_topic(chat, chat.member.at(forum), mention=True)


async def test_a_place_that_people_chose_gets_no_topic(chat, forum):
    await chat.member.at(chat.stage.topic(forum, "bugs")).ask("true", mention=True)
    await chat.owner.at(forum).say("/reply-mode chat", mention=True)
    await chat.member.at(forum).ask("true", mention=True)
    chat.stage.world.has_direct_topics = True
    await chat.restart()
    await chat.owner.ask("true")
    assert chat.stage.rooms == []


@pytest.mark.parametrize(
    ("mode", "text"), [("thread", "true"), ("group", "true"), ("chat", "/topic true")]
)
async def test_a_direct_chat_with_topics(chat, mode, text):
    chat.stage.world.has_direct_topics, chat.bot["dm_mode"] = True, mode
    owner = await in_its_topic(chat, chat.owner, text)
    assert (await chat.sees("of its own")).text == "This has a topic of its own: **true**"
    await owner.ask("true")
    assert "Turns so far: 2" in await owner.say("/status")
    assert len(chat.stage.rooms) == 1


async def test_a_request_for_a_private_group_is_never_a_forums_topic(chat, forum):
    chat.stage.world.has_direct_topics = True
    member = await in_its_topic(chat, chat.member.at(forum), "/group true", mention=True)
    assert member.chat.startswith(f"{member.id}_")


async def test_a_kill_while_a_topic_is_made_makes_no_second_one(chat, forum, workspace):
    await chat.start(as_process=True)
    chat.simulator.fail("create_group", "hang")
    await chat.member.at(forum).send("echo ran >> log", mention=True)
    await chat.stage.until(lambda: chat.stage.rooms)
    await chat.gateway.signal(signal.SIGKILL)
    await chat.start()
    await chat.sees("Done", where=forum)
    assert (len(chat.stage.rooms), (workspace / "log").read_text()) == (1, "ran\n")


@pytest.mark.parametrize("end", ["close_topic", "delete_topic"])
async def test_what_a_topic_no_longer_takes_goes_to_its_chat(chat, latch, asking, end):
    topic = chat.stage.topic(group := chat.group(), "bugs")
    member = chat.member.at(topic)
    await (await member.say(latch.wait, mention=True)).click("Allow")
    await chat.gateway.until_posted(topic)
    chat.simulator.fail("post", "rate_limit")
    await member.send("echo $((6 * 7))x", mention=True)
    getattr(chat.stage, end)(topic)
    latch.open()
    card = await chat.sees("echo $((6 * 7))x", where=group)
    await card.click("Allow", by=member)
    assert "42x" in await card.until_done()


async def test_the_topics_of_one_chat_share_its_rate(chat):
    chat.simulator.enforce_rates = chat.bot["rate_limits"] = True
    topics = [chat.stage.topic(chat.owner.chat, name) for name in "abcdef"]
    for topic in topics:
        await chat.owner.at(topic).send("/whoami")
    await chat.stage.until(lambda: len(chat.having("You are")) == len(topics))
    assert chat.stage.refusals == []
