import asyncio
import time
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from bot.testing.slack import SlackSimulator
from connectors.base import Sent
from connectors.card import Button, Card
from connectors.errors import BadCredentials, Gone, Refused, TryAgain, Uncertain, UnknownCode
from connectors.model import Address, Person
from connectors.slack import error_codes

HELLO = Card(text="hello")


@pytest.fixture(params=["channel", "thread", "person"])
async def place(request, slack, connector, here, owner):
    """An address, and the chat that it leads to."""
    if request.param == "person":
        return SimpleNamespace(
            to=Address(chat=owner, to_person=True), chat=slack.direct_chat(owner)
        )
    if request.param == "thread":
        root = await connector.post(here, Card(text="root"), key="root")
        return SimpleNamespace(to=Address(chat=here.chat, thread=root.id), chat=here.chat)
    return SimpleNamespace(to=here, chat=here.chat)


async def test_post_and_edit_without_listening(slack, connector, place, owner):
    card = Card(text="one", buttons=(Button(label="Stop", action="stop"),))
    sent = await connector.post(place.to, card, key="k")
    shown = slack.shown[-1]
    assert (sent.id, sent.chat) == (shown.id, place.chat)
    assert (shown.chat, shown.thread, shown.buttons) == (place.chat, place.to.thread, ["Stop"])

    await connector.edit(sent, Card(text="two", notes=((Person(id=owner),),)))
    assert shown.history == ["one", f"two\n@{owner}"]
    assert (shown.buttons, shown.mentions, slack.refusals) == ([], {owner}, [])


async def test_a_post_whose_answer_was_lost_is_found(slack, connector, place):
    since = time.time()
    assert await connector.find(place.to, key="lost", since=since) is None
    slack.fail("post", "lose_answer")
    with pytest.raises(Uncertain):
        await connector.post(place.to, HELLO, key="lost")
    [shown] = [post for post in slack.shown if post.text == "hello"]
    found = await connector.find(place.to, key="lost", since=since)
    assert found == Sent(id=shown.id, chat=place.chat)


async def test_find_turns_pages_and_outlasts_edits(connector, here):
    since = time.time()
    first = await connector.post(here, HELLO, key="first")
    await connector.edit(first, Card(text="edited"))
    for n in range(110):
        await connector.post(here, HELLO, key=f"later-{n}")
    assert await connector.find(here, key="first", since=since) == first


async def test_one_reading_of_a_chat_answers_for_all_its_posts_in_doubt(slack, connector, here):
    since = time.time()
    sent = await connector.post(here, HELLO, key="first")
    assert await connector.find(here, key="second", since=since) is None
    slack.fail("history", "server_error")
    assert await connector.find(here, key="first", since=since) == sent
    assert await connector.find(here, key="third", since=since + 1) is None
    assert not slack.faults_met


async def test_find_says_post_again_when_it_cannot_look(connector):
    assert await connector.find(Address(chat="CNOWHERE"), key="k", since=0) is None


@pytest.mark.parametrize(
    ("fault", "error"), [("rate_limit", TryAgain), ("server_error", Uncertain), ("refuse", Refused)]
)
async def test_a_failure_is_typed_and_not_retried(slack, connector, here, fault, error):
    sent = await connector.post(here, HELLO, key="k")
    slack.fail("post", fault)
    slack.fail("edit", fault)
    for call in (connector.post(here, HELLO, key="k2"), connector.edit(sent, HELLO)):
        with pytest.raises(error) as raised:
            await call
        assert type(raised.value) is error
    assert [shown.history for shown in slack.shown] == [["hello"]]
    assert slack.refusals == []


async def test_a_call_that_is_never_answered_is_uncertain(slack, connector, here, monkeypatch):
    monkeypatch.setattr("connectors.slack.api.DEADLINE", 0.05)
    slack.fail("post", "hang")
    with pytest.raises(Uncertain):
        await connector.post(here, HELLO, key="k")


async def test_a_hanging_post_is_shown_all_the_same(slack, connector, here):
    slack.fail("post", "hang")
    posting = asyncio.create_task(connector.post(here, HELLO, key="k"))
    await slack.until(lambda: slack.shown)
    assert posting.cancel()


async def test_the_rate_limit_says_how_long_to_wait(connect):
    async with SlackSimulator(enforce_rates=True) as slack:
        connector = connect(slack)
        sent = await connector.post(Address(chat=slack.group("general")), HELLO, key="k")
        for _ in range(50):
            await connector.edit(sent, HELLO)
        with pytest.raises(TryAgain) as raised:
            await connector.edit(sent, HELLO)
    assert 0 < raised.value.after <= 60
    assert slack.refusals == ["chat.update: ratelimited"]


async def test_what_does_not_exist_is_gone(connector, here):
    with pytest.raises(Gone, match="channel_not_found"):
        await connector.post(Address(chat="CNOWHERE"), HELLO, key="k")
    with pytest.raises(Gone, match="message_not_found"):
        await connector.edit(Sent(id="1.0", chat=here.chat), HELLO)


async def test_a_revoked_token_is_bad_credentials(slack, connector, here):
    slack.workspace.bot_token = "xoxb-its-successor"
    with pytest.raises(BadCredentials, match=r"bot_token \(invalid_auth\)"):
        await connector.post(here, HELLO, key="k")


async def test_no_connection_means_that_nothing_was_sent(connect, here):
    async with SlackSimulator() as stopped:
        connector = connect(stopped)
    with pytest.raises(TryAgain, match="cannot be reached") as raised:
        await connector.post(here, HELLO, key="k")
    assert type(raised.value) is TryAgain


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("text/html", "<html>Guest network</html>"),
        ("text/plain", "hello"),
        ("application/json", "{"),
        ("application/json", "[1]"),
    ],
)
async def test_an_answer_from_something_else_is_uncertain(slack, connect, here, content_type, body):
    async def answer(request):
        return web.Response(text=body, content_type=content_type)

    async with RawTestServer(answer) as server:
        with pytest.raises(Uncertain):
            await connect(slack, api_url=str(server.make_url("/api"))).post(here, HELLO, key="k")


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("update_failed", TryAgain),
        ("external_channel_migrating", TryAgain),
        ("is_inactive", Gone),
        ("cant_update_message", Refused),
        ("not_invented_yet", UnknownCode),
    ],
)
async def test_only_a_known_code_is_final(slack, connector, here, code, error):
    sent = await connector.post(here, HELLO, key="k")
    slack.answer_with("chat.update", code)
    with pytest.raises(error, match=code) as raised:
        await connector.edit(sent, HELLO)
    assert type(raised.value) is error


def test_no_code_has_two_meanings():
    kinds = "BAD_TOKEN", "PASSING", "UNCERTAIN", "GONE", "FINAL"
    codes = [code for kind in kinds for code in getattr(error_codes, kind)]
    assert len(codes) == len(set(codes))


async def test_every_button_of_a_picker_is_in_sight(slack, connector, here):
    labels = [str(number) for number in range(20)]
    buttons = tuple(Button(label=label, action=label) for label in labels)
    await connector.post(here, Card(buttons=buttons), key="k")
    assert slack.shown[0].buttons == labels
