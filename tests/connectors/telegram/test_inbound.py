import pytest

from connectors.card import Card
from connectors.model import Address, Joined, Person, Quoted
from connectors.telegram import people


def entity(kind, offset, length, **fields):
    return {"type": kind, "offset": offset, "length": length, **fields}


@pytest.mark.parametrize(
    ("typed", "text", "is_for_us"),
    [
        ("@crewline_bot fix it", "fix it", True),
        ("😀😀 @Crewline_Bot fix 😀", "😀😀 fix 😀", True),
        ("@crewline_bot", "", True),
        ("@crewline_bot /new", "/new", True),
        ("/stop@crewline_bot all", "/stop all", True),
        ("/start", "/help", False),
        ("/start abc", "/help", False),
        ("/start@crewline_bot ref-1_A", "/help", True),
        ("/start the server", "/start the server", False),
        ("@crewline_bot_2 hi", "@crewline_bot_2 hi", False),
        ("/usr/bin/env is missing", "/usr/bin/env is missing", False),
    ],
)
async def test_being_addressed(hear, typed, text, is_for_us):
    message = await hear(typed)
    assert (message.text, message.mentions_bot) == (text, is_for_us)


async def test_another_bots_command_and_a_notice_are_not_messages(hear):
    assert await hear("/stop@other_bot") is None
    assert await hear(new_chat_title="New") is None


@pytest.mark.parametrize(
    ("text", "entities", "markdown"),
    [
        ("😀 print(1) ok", [entity("pre", 3, 8, language="py")], "😀 \n```py\nprint(1)\n```\n ok"),
        ("see docs", [entity("text_link", 4, 4, url="https://a.b/")], "see [docs](https://a.b/)"),
        ("init.py", [entity("italic", 0, 4)], "__init__.py"),
        ("a  b  c", [entity("spoiler", 2, 3)], "a || b || c"),
        ("a b c", [entity("code", 2, 1), entity("bold", 0, 5)], "**a `b` c**"),
        ("a`b", [entity("code", 0, 3)], "`` a`b ``"),
        ("a\nb", [entity("blockquote", 0, 3)], "> a\n> b"),
    ],
)
async def test_entities_become_markdown(hear, text, entities, markdown):
    assert (await hear(text, entities=entities)).text == markdown


@pytest.mark.parametrize("kind", ["code", "pre", "bold", "italic", "spoiler", "strikethrough"])
@pytest.mark.parametrize(
    ("typed", "text", "is_for_us"),
    [
        ("/whoami", "/whoami", False),
        ("!stop all", "!stop all", False),
        ("/帮助", "/帮助", False),
        ("/stop@crewline_bot all", "/stop all", True),
        ("@crewline_bot /new", "/new", True),
    ],
)
async def test_formatting_hides_no_command(hear, kind, typed, text, is_for_us):
    message = await hear(typed, entities=[entity(kind, 0, len(typed))])
    assert (message.text, message.mentions_bot) == (text, is_for_us)


@pytest.mark.parametrize(
    ("text", "entities", "markdown"),
    [
        ("/new run ls", [entity("bold", 0, 4), entity("code", 9, 2)], "/new run `ls`"),
        ("/stop", [entity("blockquote", 0, 5)], "> /stop"),
        ("/etc/hosts", [entity("code", 0, 10)], "`/etc/hosts`"),
    ],
)
async def test_what_is_no_command_keeps_its_formatting(hear, text, entities, markdown):
    assert (await hear(text, entities=entities)).text == markdown


async def test_an_edit_that_adds_the_mention_says_so(telegram, hear, recorder):
    message = await hear("fix it")
    await telegram.edit(message.id, "@crewline_bot fix it")
    edited = recorder.events[-1].message
    assert (edited.id, edited.text, edited.mentions_bot) == (message.id, "fix it", True)


async def test_a_username_is_a_person_only_if_they_spoke_lately(telegram, hear, monkeypatch):
    bob = telegram.person("bob")
    assert (await hear(f"😀 @{bob} go")).mentions == (Person(id=bob, name="bob"),)
    assert (await hear("/grant @bob_tg")).mentions == ()
    await telegram.send(bob, bob, "hello")
    assert (await hear("/grant @Bob_tg")).mentions == (Person(id=bob, name="Bob_tg"),)
    monkeypatch.setattr(people, "USERNAME_LASTS", -1)
    assert (await hear("/grant @bob_tg")).mentions == ()


async def test_a_chain_of_replies_is_one_thread_across_a_restart(
    telegram, hear, connector, listening, connect, listen, group
):
    root = await hear("question")
    card = await connector.post(Address(chat=group, thread=root.id), Card(text="answer"), key="k")
    listening.cancel()
    await listen(connect())
    reply = await hear("sure?", thread=card.id)
    assert (reply.thread, reply.mentions_bot) == (root.id, True)
    assert reply.quoted == (Quoted(author="Crewline", text="answer"),)
    further = await hear("really?", thread=reply.id, quote={"text": "su", "position": 0})
    assert (further.thread, further.mentions_bot) == (root.id, False)
    assert further.quoted == (Quoted(author="ann", text="su"),)


async def test_a_reply_to_a_photo_brings_its_largest_size(telegram, hear, connector):
    photo = await hear(photo=[telegram.world.photo(size) for size in (b"s", b"large", b"mid")])
    [file] = (await hear("what is this?", thread=photo.id)).attachments
    assert file.name == "photo.jpg"
    assert [chunk async for chunk in connector.download(file)] == [b"large"]


async def test_a_topic_is_a_chat_of_its_own(telegram, hear, connector, group):
    message = await hear("hi", chat=(topic := telegram.topic(group, "bugs")))
    assert (message.chat, message.thread, message.quoted) == (topic, None, ())
    await connector.post(Address(chat=topic), Card(text="hello"), key="k")
    assert telegram.shown[0].chat == topic


async def test_forwards_are_quoted_together_and_never_commands(telegram, listening, recorder, ann):
    origins = (
        {"type": "user", "date": 1, "sender_user": telegram.world.user("bob")},
        {"type": "hidden_user", "date": 1, "sender_user_name": "Hidden"},
    )
    fields = [{"text": "/stop", "forward_origin": origin, "date": 5} for origin in origins]
    await telegram.emit(*(telegram.write(ann, ann, field) for field in fields))
    [message] = recorder.events
    assert message.text == ""
    assert message.quoted == tuple(Quoted(author=name, text="/stop") for name in ("bob", "Hidden"))


async def test_a_text_that_the_app_cut_is_whole_again(hear, recorder):
    text = "0123456789" * 1000
    assert (await hear(text)).text == text
    assert len(recorder.events) == 1


async def test_a_sticker_is_named_and_an_anonymous_admin_is_nobody_we_know(hear, group):
    sticker = {"file_id": "f", "file_unique_id": "f", "type": "regular", "width": 1, "height": 1}
    sticker |= {"is_animated": False, "is_video": False}
    assert (await hear(sticker=sticker)).unreadable == "sticker"
    message = await hear("hi", sender_chat={"id": int(group), "type": "group", "title": "team"})
    assert message.sender == Person(id=group, name="team", is_bot=True)


async def test_each_edit_is_an_event(telegram, hear, recorder):
    message = await hear("one")
    await telegram.edit(message.id, "two")
    await telegram.edit(message.id, "three")
    edits = [(event.message.id, event.message.text) for event in recorder.events[1:]]
    assert edits == [(message.id, "two"), (message.id, "three")]


async def test_being_added_to_a_group(telegram, listening, recorder, ann, group):
    await telegram.add_bot(ann, group)
    [joined] = recorder.events
    assert joined == Joined(id=joined.id, chat=group, inviter=Person(id=ann, name="ann"))


async def test_a_supergroup_keeps_its_groups_id(telegram, hear, listening, connect, listen):
    basic = telegram.group("small", is_basic=True)
    await telegram.emit(*telegram.upgrade(basic))
    listening.cancel()
    await listen(connect())
    assert (await hear("hi", chat=basic)).chat == basic
