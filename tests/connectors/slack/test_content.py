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
