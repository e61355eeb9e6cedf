import pytest

from connectors.base import Details
from connectors.card import Card
from connectors.model import Deleted, Edited, Quoted
from connectors.slack import inbound

US = inbound.BotUser(user="UBOT", bot="BBOT")
SAID = {"type": "message", "ts": "1.0", "user": "U1", "text": "old"}
EDITED = SAID | {"text": "new", "edited": {"ts": "2.0"}}


def read(**fields):
    return inbound.message({"event": SAID | {"channel": "C1", "text": ""} | fields}, US)


def text(words, **style):
    return {"type": "text", "text": words, "style": style}


def part(kind, *elements, **fields):
    return {"type": f"rich_text_{kind}", "elements": list(elements), **fields}


def mrkdwn(words):
    return {"type": "mrkdwn", "text": words}


def test_rich_text_becomes_markdown():
    link = {"type": "link", "url": "https://example.com/?a=1&b=2", "text": "docs"}
    us, other = ({"type": "user", "user_id": user} for user in ("UBOT", "U2"))
    parts = [
        part("section", us, text(" ask "), other, text(" now ", bold=True), link, text("\n")),
        part("preformatted", text("if a < b:\n    print('<@UBOT> &lt;')")),
        part("list", part("section", text("ls", code=True)), style="ordered"),
        part("quote", text("a\nb")),
    ]
    message = read(text="a rougher copy", blocks=[{"type": "rich_text", "elements": parts}])
    assert message.text.splitlines() == [
        "ask @U2 **now** [docs](https://example.com/?a=1&b=2)",
        *("```", "if a < b:", "    print('<@UBOT> &lt;')", "```"),
        *("1. `ls`", "> a", "> b"),
    ]
    assert (message.mentions_bot, message.quoted) == (True, ())


def test_an_apps_blocks_and_attachments_are_quoted():
    blocks = [
        {"type": "header", "text": {"type": "plain_text", "text": "Build <7>"}},
        {"type": "section", "fields": [mrkdwn("a &amp; b"), mrkdwn("c")]},
        {"type": "context", "elements": [mrkdwn("main")]},
    ]
    alert = {"title": "Disk", "title_link": "https://x", "fields": [{"title": "Use", "value": "9"}]}
    message = read(bot_id="B2", username="ci", text="Failed", blocks=blocks, attachments=[alert])
    assert message.text == "Failed"
    assert message.quoted == (
        Quoted(author="ci", text="Build <7>\na & b\nc\nmain"),
        Quoted(author="ci", text="[Disk](https://x)\nUse: 9"),
    )


def test_a_shared_message_is_quoted_and_a_preview_is_not():
    share = {"is_share": True, "from_url": "https://x", "author_name": "bo", "text": "<@UBOT> go"}
    preview = {"from_url": "https://example.com", "text": "An example"}
    message = read(attachments=[share | {"files": [{"id": "F1", "name": "a.txt"}]}, preview])
    assert (message.quoted, message.mentions_bot) == ((Quoted(author="bo", text="go"),), False)
    assert [attachment.name for attachment in message.attachments] == ["a.txt"]


def test_a_pasted_table_is_quoted():
    rows = [[{"type": "raw_text", "text": cell} for cell in row] for row in ("ab", "12")]
    [table] = read(attachments=[{"blocks": [{"type": "table", "rows": rows}]}]).quoted
    assert table.text == "| a | b |\n|---|---|\n| 1 | 2 |"


def test_a_message_with_no_words_is_unreadable():
    assert read(blocks=[{"type": "call", "call_id": "R1"}]).unreadable == "call"
    assert read(text="<@UBOT>").unreadable == ""


@pytest.mark.parametrize(
    ("now", "before", "event"),
    [
        (SAID | {"attachments": [{}]}, SAID, None),
        (EDITED | {"attachments": [{}]}, EDITED, None),
        (EDITED | {"user": "UBOT"}, SAID | {"user": "UBOT"}, None),
        (EDITED | {"bot_id": "B2"}, SAID | {"bot_id": "B2"}, None),
        (SAID | {"subtype": "tombstone"}, SAID, Deleted(chat="C1", message="1.0")),
    ],
    ids=["preview", "preview after an edit", "ours", "an app's", "start of a thread"],
)
def test_changes_that_are_not_edits(now, before, event):
    assert read(subtype="message_changed", message=now, previous_message=before) == event


async def test_edits_and_deletions_are_handed_over(slack, listening, recorder, owner, channel):
    message = await slack.send(owner, channel, "one")
    await slack.edit(message, "two")
    await slack.edit(message, "three")
    await slack.delete(message)
    _, *edits, deleted = recorder.events
    assert [(type(edit), edit.message.id, edit.message.text) for edit in edits] == [
        (Edited, message, "two"),
        (Edited, message, "three"),
    ]
    assert deleted == Deleted(chat=channel, message=message)


async def test_names(connector, owner):
    assert isinstance(connector, Details)
    assert [await connector.name_of(person) for person in (owner, "UNOBODY")] == ["owner", ""]


async def test_a_plain_message_is_shown_as_written_and_found_again(slack, connector, here):
    words = "<!channel> *a* &lt;\n" * 200
    sent = await connector.post(here, Card(text=words, is_plain=True), key="k")
    assert (slack.shown[0].text, slack.shown[0].mentions) == (words, set())
    assert await connector.find(here, key="k", since=0) == sent


def rich(*parts):
    return [{"type": "rich_text", "elements": list(parts)}]


BOT = {"type": "user", "user_id": "UBOT"}
FORMATS = {
    "preformatted": lambda *words: part("preformatted", *words),
    "quote": lambda *words: part("quote", *words),
    "bullet": lambda *words: part("list", part("section", *words), style="bullet"),
    "ordered": lambda *words: part("list", part("section", *words), style="ordered"),
    **{
        " ".join(style): lambda *words, style=style: part(
            "section", *(word | {"style": dict.fromkeys(style, True)} for word in words)
        )
        for style in (["code"], ["bold"], ["italic"], ["strike"], ["bold", "italic", "code"])
    },
}


@pytest.mark.parametrize("command", ["!whoami", "/model opus", "!set a_b c"])
@pytest.mark.parametrize("around", FORMATS.values(), ids=FORMATS)
def test_formatting_hides_neither_a_command_nor_the_mention(around, command):
    assert read(blocks=rich(around(text(command)))).text == command
    for parts in (
        [around(BOT, text(f" {command}"))],
        [part("section", BOT, text(" ")), around(text(command))],
        [around(BOT), part("section", text(f" {command}"))],
    ):
        message = read(blocks=rich(*parts))
        assert (message.text, message.mentions_bot) == (command, True)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("`!whoami`", "!whoami"),
        ("*<@UBOT>* _!whoami_", "!whoami"),
        ("```<@UBOT> !whoami```", "!whoami"),
        ("&gt; !whoami", "!whoami"),
        ("• *!whoami*", "!whoami"),
        ("*!plan* fix `a.py` and *more*", "!plan fix `a.py` and *more*"),
        ("`/model` `opus`", "/model opus"),
        ("!model *opus*", "!model opus"),
        ("!run `a` and `b`", None),
        ("!show __init__", None),
        ("`/health` returns 500", None),
        ("`/usr/bin/env`", None),
        ("```\n/app\n  src\n```", None),
        ("- !stop\n- !new", None),
        ("*bold* words", None),
    ],
)
def test_a_command_in_text_alone(typed, meant):
    assert read(text=typed).text == (meant or typed)


def test_a_quoted_command_with_a_remark_is_no_command():
    blocks = rich(part("quote", text("!stop")), part("section", text("why?")))
    assert read(blocks=blocks).text == "> !stop\nwhy?"


def test_a_mention_that_code_spells_out_counts_if_slack_says_so():
    blocks = rich(part("preformatted", text("<@UBOT> !whoami")))
    message = read(text="```<@UBOT> !whoami```", blocks=blocks)
    assert (message.text, message.mentions_bot) == ("!whoami", True)
    assert not read(text="```&lt;@UBOT&gt; !whoami```", blocks=blocks).mentions_bot


def test_a_data_table_is_a_table():
    rows = [
        [{"type": "raw_text", "text": "a|b"}, *rich(part("section", text("n", bold=True)))],
        [None, {"type": "raw_number", "value": 0}],
    ]
    table = {"type": "data_table", "caption": "Runs", "rows": rows}
    written = "Runs\n| a\\|b | **n** |\n|---|---|\n|  | 0 |"
    assert read(blocks=[table]).text == written
    assert read(attachments=[{"blocks": [table]}]).quoted[0].text == written


def test_an_emoji_is_its_character():
    emoji = [
        {"type": "emoji", "name": "white_check_mark", "unicode": "2705"},
        {"type": "emoji", "name": "+1", "unicode": "1f44d-1f3fd"},
        {"type": "emoji", "name": "ours"},
        {"type": "emoji", "name": "odd", "unicode": "ffffffff"},
    ]
    assert read(blocks=rich(part("preformatted", *emoji))).text == "```\n✅👍🏽:ours::odd:\n```"


NEW = {"type": "not_invented_yet"}


@pytest.mark.parametrize(
    ("fields", "words", "unreadable"),
    [
        ({"subtype": "not_invented_yet", "text": "hello"}, "hello", ""),
        ({"subtype": "not_invented_yet"}, "", "not_invented_yet"),
        ({"blocks": [NEW | {"body": mrkdwn("hello")}]}, "hello", ""),
        ({"blocks": [{"type": "container", "child_blocks": [NEW | {"text": "hi"}]}]}, "hi", ""),
        ({"blocks": rich(part("section", NEW | {"label": "hello"}))}, "hello", ""),
        ({"blocks": rich(part("novel", part("section", text("hello"))))}, "hello", ""),
        ({"blocks": rich(part("section", text("see "), NEW)), "text": "see F1"}, "see F1", ""),
        ({"blocks": rich(part("section", BOT, NEW)), "text": "<@UBOT>"}, "", "not_invented_yet"),
    ],
)
def test_what_we_do_not_know_is_read_or_marked(fields, words, unreadable):
    message = read(**fields)
    assert (message.text, message.unreadable) == (words, unreadable)


async def test_an_edit_that_adds_the_mention_is_one_event(
    slack, listening, recorder, owner, channel
):
    message = await slack.send(owner, channel, "fix it")
    await slack.edit(message, "fix it", mention=True)
    [edit] = recorder.events[1:]
    assert (type(edit), edit.message.id, edit.message.mentions_bot) == (Edited, message, True)


def test_either_copy_of_an_edit_is_enough():
    now = EDITED | {"text": "<@UBOT> new"}
    change = read(subtype="message_changed", ts="2.5", message=now, previous_message=SAID)
    assert change == read(**now | {"type": "app_mention"})
    assert change.message.mentions_bot
    assert change.key != read(**now | {"type": "app_mention", "text": "<@UBOT> newer"}).key
