import pytest

from connectors.model import Attachment, Person
from connectors.slack import inbound

US = inbound.BotUser(user="UBOT", bot="BBOT", team="T1", enterprise="E1")


def read(*, shared=False, **fields):
    event = {"type": "message", "channel": "C1", "ts": "2.0", "user": "U1"} | fields
    return inbound.message({"event": event, "is_ext_shared_channel": shared}, US)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            "a &lt; b &amp;&amp; see <https://example.com/x?a=1&amp;b=2|docs> <@U2>",
            "a < b && see [docs](https://example.com/x?a=1&b=2) @U2",
        ),
        ("<@UBOT> /status", "/status"),
        ("<@UBOT|crewline>\xa0!stop", "!stop"),
        ("could <@UBOT> look", "could look"),
        ("&amp;lt; stays", "&lt; stays"),
        ("&lt;@UBOT&gt;", "<@UBOT>"),
        ("<https://example.com>", "https://example.com"),
        ("python <http://setup.py|setup.py>", "python setup.py"),
        ("<mailto:dev@example.com|dev@example.com>", "dev@example.com"),
        ("<#C2|general> <#C3|> <#C4>", "#general #C3 #C4"),
        ("<!here|here> <!channel>", "@here @channel"),
        ("<!subteam^S1|@ops> <!subteam^S2>", "@ops @S2"),
        ("<!date^1^{date}|1 January>", "1 January"),
        ("```if a:\n    b *c*```", "```if a:\n    b *c*```"),
    ],
)
def test_text(source, text):
    assert read(text=source).text == text


@pytest.mark.parametrize(
    ("source", "mentions_bot", "mentions"),
    [
        ("<!here> lunch", False, []),
        ("&lt;@UBOT&gt;", False, []),
        ("<@UBOT2>", False, ["@UBOT2"]),
        ("<@U3|member> <@UBOT> <@U2> <@U3>", True, ["@member", "@U2"]),
    ],
)
def test_mentions(source, mentions_bot, mentions):
    message = read(text=source)
    assert message.mentions_bot is mentions_bot
    assert [person.handle for person in message.mentions] == mentions


@pytest.mark.parametrize(
    "fields",
    [
        {"user": "UBOT"},
        {"user": None, "bot_id": "BBOT", "subtype": "bot_message"},
        {"user": None},
        {"subtype": "message_changed"},
        {"subtype": "message_deleted"},
        {"subtype": "channel_join"},
        {"subtype": "channel_topic"},
        {"subtype": "channel_convert_to_private"},
        {"subtype": "group_leave"},
        {"subtype": "pinned_item"},
        {"subtype": "huddle_thread"},
        {"subtype": "not_invented_yet", "hidden": True},
    ],
)
def test_skipped(fields):
    assert read(text="<@UBOT> hello", **fields) is None


@pytest.mark.parametrize(
    ("fields", "sender"),
    [
        ({}, Person(id="U1")),
        ({"team": "T1", "shared": True}, Person(id="U1")),
        ({"user_team": "E1"}, Person(id="U1")),
        ({"team": "T2"}, Person(id="U1", is_external=True)),
        ({"team": "T1", "user_team": "T2"}, Person(id="U1", is_external=True)),
        ({"files": [{"id": "F1", "user_team": "T1"}], "shared": True}, Person(id="U1")),
        ({"shared": True}, Person(id="U1", is_external=True)),
        ({"bot_id": "B2"}, Person(id="U1", is_bot=True)),
        ({"user": None, "bot_id": "B2", "subtype": "bot_message"}, Person(id="B2", is_bot=True)),
        ({"user": "USLACKBOT"}, Person(id="USLACKBOT", is_bot=True)),
        ({"user": "USLACK"}, Person(id="USLACK", is_bot=True)),
        (
            {"files": [{"id": "F1", "user": "U2", "user_team": "T1"}], "shared": True},
            Person(id="U1", is_external=True),
        ),
    ],
)
def test_sender(fields, sender):
    assert read(**fields).sender == sender


@pytest.mark.parametrize(
    ("fields", "thread"),
    [
        ({}, None),
        ({"thread_ts": "2.0"}, None),
        ({"thread_ts": "1.0"}, "1.0"),
        ({"thread_ts": "1.0", "subtype": "thread_broadcast"}, "1.0"),
    ],
)
def test_thread(fields, thread):
    assert read(**fields).thread == thread


@pytest.mark.parametrize(("channel", "kind"), [("C1", "channel"), ("G1", "mpim"), ("D1", "im")])
def test_both_copies_of_a_mention_mean_the_same(channel, kind):
    copy = read(text="<@UBOT> hi", channel=channel, type="app_mention")
    assert copy == read(text="<@UBOT> hi", channel=channel, channel_type=kind)
    assert copy.is_direct is (kind == "im")


def test_files():
    whole = {"id": "F1", "name": "a.txt", "size": 3, "url_private": "https://files.slack.com/a"}
    assert read(subtype="file_share", files=[whole, {"id": "F2"}]).attachments == (
        Attachment(name="a.txt", ref="https://files.slack.com/a", size=3),
        Attachment(name="F2", ref="F2"),
    )


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("", "/help"),
        ("`!stop`", "/stop"),
        ("status x", "/status x"),
        (" /stop", "/stop"),
        ("grant <@U2|b>", "/grant @b"),
    ],
)
def test_slash_command(typed, text):
    message = inbound.command({"channel_id": "C1", "user_id": "U1", "text": typed}, US)
    assert (message.text, message.mentions_bot, message.is_visible) == (text, True, False)


def test_a_click_keeps_its_key_when_delivered_again():
    payload = {
        "user": {"id": "U1"},
        "channel": {"id": "C1"},
        "message": {"ts": "1.0"},
        "actions": [{"value": "stop:1", "action_ts": "2.0"}],
    }
    assert inbound.click(payload, US).key == inbound.click(payload, US).key
