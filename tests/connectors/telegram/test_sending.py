import pytest

from connectors.card import MAX_ACTION, Button, Card
from connectors.errors import BadCredentials, Gone, Refused, TryAgain, Uncertain, UnknownCode
from connectors.model import Address, Attachment, Person
from connectors.telegram import memory
from connectors.telegram.failures import NoSuchMethod, from_answer

CARD = Card(text="hello")


async def test_a_long_action_comes_back_after_a_restart(
    telegram, connect, listen, recorder, here, ann
):
    actions = ["x" * 64, "y" * 65, "z" * MAX_ACTION, "#1"]
    buttons = tuple(Button(label=action[0], action=action) for action in actions)
    sent = await connect().post(here, Card(buttons=buttons), key="k")
    await listen(connect())
    for button in buttons:
        await telegram.click(ann, telegram.shown[0], button.label)
    assert [(event.action, event.message) for event in recorder.events] == [
        (a, sent.id) for a in actions
    ]
    assert not telegram.world.unanswered_clicks


async def test_only_the_latest_long_actions_are_kept(
    telegram, connector, listening, recorder, here, ann, monkeypatch
):
    monkeypatch.setattr(memory, "MAX_ACTIONS", 2)
    for letter in "abc":
        await connector.post(
            here, Card(buttons=(Button(label="Go", action=letter * 99),)), key=letter
        )
    for shown in telegram.shown:
        await telegram.click(ann, shown, "Go")
    assert [event.action[0] for event in recorder.events] == ["#", "b", "c"]


async def test_an_edit_that_changes_nothing_is_no_failure(telegram, connector, here):
    await connector.edit(await connector.post(here, CARD, key="k"), CARD)
    assert telegram.shown[0].history == ["hello"]


async def test_too_many_posts_are_told_how_long_to_wait(telegram, connector, here):
    telegram.enforce_rates = True
    with pytest.raises(TryAgain, match="Too Many Requests") as raised:
        [await connector.post(here, CARD, key=str(number)) for number in range(21)]
    assert raised.value.after >= 1


async def test_what_cannot_be_reached_is_gone(telegram, connector, ann, here):
    telegram.world.never_started.add(ann)
    with pytest.raises(Gone, match="pressed Start"):
        await connector.post(Address(chat=ann, to_person=True), CARD, key="k")
    for chat in ("-42_7", "-42", "general"):
        with pytest.raises(Gone):
            await connector.post(Address(chat=chat), CARD, key="k")
    await telegram.delete((sent := await connector.post(here, CARD, key="k")).id)
    with pytest.raises(Gone):
        await connector.edit(sent, Card(text="more"))


async def test_a_post_follows_a_group_that_became_a_supergroup(telegram, connector):
    basic = telegram.group("small", is_basic=True)
    old = await connector.post(Address(chat=basic), CARD, key="old")
    telegram.upgrade(basic)
    with pytest.raises(Gone):
        await connector.edit(old, Card(text="more"))
    with pytest.raises(TryAgain):
        await connector.post(there := Address(chat=basic, thread=old.id), CARD, key="new")
    assert (await connector.post(there, CARD, key="new")).chat == basic
    assert telegram.shown[1].thread is None, "the old number is another message's here"


async def test_a_mention_shows_a_name(telegram, connector, here, ann):
    sent = await connector.post(here, Card(notes=(("Stopped by ", Person(id=ann)),)), key="k")
    assert telegram.world.posts[sent.id].message["text"] == "Stopped by ann"
    assert telegram.shown[0].mentions == {ann}


@pytest.mark.parametrize(("name", "shown"), [("结果 (1).csv", None), ('a"\r\n.txt', "a___.txt")])
async def test_a_file_arrives_once_under_its_name(telegram, connector, group, ann, name, shown):
    topic = telegram.topic(group, "bugs")
    for _ in range(2):
        await connector.upload(Address(chat=topic), name=name, content=b"\0\xff", key="k")
    assert [(post.chat, post.files) for post in telegram.shown] == [
        (topic, {shown or name: b"\0\xff"})
    ]


async def test_files_past_the_limits_are_refused(telegram, connector, here):
    with pytest.raises(Refused, match="empty"):
        await connector.upload(here, name="a", content=b"", key="k")
    big = telegram.world.file("big", bytes(20 * 2**20 + 1))
    for size, reason in ((big["file_size"], "over 20 MB"), (None, "too big")):
        with pytest.raises(Refused, match=reason):
            await anext(connector.download(Attachment(name="big", ref=big["file_id"], size=size)))


@pytest.mark.parametrize(
    ("method", "code", "why", "meaning"),
    [
        ("sendMessage", 400, "Bad Request: SOMETHING_NEW", UnknownCode),
        ("sendMessage", 420, "FROZEN_METHOD_INVALID", UnknownCode),
        ("sendMessage", 400, "Bad Request: message is too long", Refused),
        ("sendMessage", 400, "Bad Request: not enough rights to send text messages", Refused),
        ("sendMessage", 400, "Bad Request: CHAT_WRITE_FORBIDDEN", Gone),
        ("sendMessage", 403, "Forbidden: bot was blocked by the user", Gone),
        ("sendMessage", 500, "Internal Server Error: restart", Uncertain),
        ("sendMessage", 404, "Not Found", BadCredentials),
        ("sendRichMessage", 404, "Not Found: method not found", NoSuchMethod),
    ],
)
def test_only_a_known_error_is_final(method, code, why, meaning):
    assert type(from_answer(method, code, why, {})) is meaning
