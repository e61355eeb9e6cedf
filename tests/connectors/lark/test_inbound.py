import json

import pytest

from connectors.lark.inbound import to_event
from connectors.model import Person

BOT = {"key": "@_user_1", "id": {"open_id": "ou_bot"}, "name": "Crewline"}
BO = {"key": "@_user_10", "id": {"open_id": "ou_bo"}, "name": "Bo"}


def receive(kind, content, **fields):
    message = {"message_id": "om_1", "chat_id": "oc_1", "message_type": kind, **fields}
    event = {
        "sender": {"sender_id": {"open_id": "ou_ann"}},
        "message": {"content": json.dumps(content), **message},
    }
    return to_event(
        {"header": {"event_type": "im.message.receive_v1"}, "event": event}, bot="ou_bot"
    )


def text(words):
    return {"tag": "text", "text": words}


def post(*rows):
    return {"title": "", "content": list(rows)}


CODE = {"tag": "code_block", "language": "PYTHON", "text": "print(1)\n"}


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("text", {"text": "@_user_1 ask @_user_10 now"}, "ask @Bo now"),
        ("text", {"text": "so @_user_1 what is @_user_2?"}, "so what is @_user_2?"),
        ("post", post([text("a")], [CODE], [text("b")]), "a\n```python\nprint(1)\n```\nb"),
        ("post", post([text("a"), CODE, text("b")]), "a\n```python\nprint(1)\n```\nb"),
        ("post", post([{**CODE, "text": "@_user_1"}]), "```python\n@_user_1\n```"),
        ("post", post([{"tag": "at", "user_id": "@_user_1"}, text(" /new")]), "/new"),
        ("post", post([{"tag": "at", "user_id": "ou_bo"}, text("!")]), "@Bo!"),
        ("post", post([{"tag": "a", "text": "a", "href": "https://x"}]), "[a](https://x)"),
        ("post", {"zh_cn": {"title": "T", "content": [[text("a")], [], [text("b")]]}}, "T\na\n\nb"),
        ("post", {"content_v2": [[{"tag": "md", "text": "**a**"}]]}, "**a**"),
        ("post", {**post([text("a")]), "content_v2": [[{"tag": "md", "text": "- a"}]]}, "- a"),
        ("post", {**post([text("a")]), "content_v2": []}, "a"),
        ("post", post([text("a "), {"tag": "hologram"}]), "a [hologram]"),
        ("post", post([{"tag": "quote", "content": [[text("inner")]]}]), "inner"),
        ("audio", {"file_key": "f", "speech_to_text": "跑一下测试"}, "跑一下测试"),
        ("post", post(text("flat"), None, [None, {}]), "flat"),
        ("post", {}, ""),
        ("text", None, ""),
        ("sticker", {"file_key": "f"}, ""),
        ("merge_forward", "Merged and Forwarded Message", ""),
    ],
)
def test_text(kind, content, expected):
    message = receive(kind, content, mentions=[BOT, BO])
    assert (message.text, message.attachments) == (expected, ())
    assert (message.mentions_bot, message.mentions) == (True, (Person(id="ou_bo", name="Bo"),))


def test_mentioning_everyone_is_not_mentioning_the_bot():
    message = receive("text", {"text": "@_all lunch"}, mentions=[{"key": "@_all", "id": {}}])
    assert (message.text, message.mentions_bot, message.mentions) == ("@all lunch", False, ())


@pytest.mark.parametrize(
    ("kind", "content", "name", "ref"),
    [
        ("image", {"image_key": "i"}, "image.png", "om_1/image/i"),
        ("file", {"file_key": "f", "file_name": "../报告.pdf"}, "../报告.pdf", "om_1/file/f"),
        ("audio", {"file_key": "f"}, "audio.opus", "om_1/file/f"),
        ("media", {"file_key": "f", "image_key": "cover"}, "video.mp4", "om_1/file/f"),
        ("post", post([{"tag": "img", "image_key": "i"}]), "image.png", "om_1/image/i"),
        ("post", {**post([]), "files": [{"file_key": "f", "file_name": "a"}]}, "a", "om_1/file/f"),
    ],
)
def test_attachments(kind, content, name, ref):
    message = receive(kind, content)
    assert [(attachment.name, attachment.ref) for attachment in message.attachments] == [
        (name, ref)
    ]
    assert message.text == ""


@pytest.mark.parametrize(
    ("fields", "thread"),
    [
        ({}, None),
        ({"root_id": "om_0", "parent_id": "om_0"}, None),
        ({"root_id": "om_0", "parent_id": "om_0", "thread_id": "omt_1"}, "om_0"),
        ({"root_id": "", "thread_id": "omt_1"}, "om_1"),
        ({"root_id": "omt_1", "thread_id": "omt_1"}, "om_1"),
    ],
    ids=["top level", "quote", "in a thread", "opens a topic", "names the topic as its root"],
)
def test_thread(fields, thread):
    assert receive("text", {"text": "hi"}, **fields).thread == thread


@pytest.mark.parametrize(
    "kind",
    [
        "im.message.receive_v1",
        "im.message.updated_v1",
        "card.action.trigger",
        "im.chat.member.bot.added_v1",
        "other",
    ],
)
@pytest.mark.parametrize("event", [None, {}, {"message": [], "action": {"value": "x"}}])
def test_an_event_without_its_essentials_is_ignored(kind, event):
    assert to_event({"header": {"event_type": kind}, "event": event}, bot="ou_bot") is None


def image(key):
    return {"tag": "img", "image_key": key}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            post([text("before")], [image("img_1")], [text("after")], [image("img_2")]),
            "before\n[file image.png]\nafter\n[file image-2.png]",
        ),
        (
            {"content_v2": [[{"tag": "md", "text": "![](img_1) `![](img_3)` or ![a](img_2)"}]]},
            "[file image.png] `![](img_3)` or [file image-2.png]",
        ),
        (post([image("img_1")], [text("/new "), image("img_2")]), "/new [file image-2.png]"),
        (post([image("img_1")], [image("img_2")]), ""),
    ],
    ids=["among words", "in Markdown", "before a command", "alone"],
)
def test_the_text_marks_where_each_image_stood(content, expected):
    message = receive("post", content)
    assert message.text == expected
    assert [(file.name, file.ref) for file in message.attachments] == [
        ("image.png", "om_1/image/img_1"),
        ("image-2.png", "om_1/image/img_2"),
    ]


@pytest.mark.parametrize(
    "row",
    [
        [
            {"tag": "at", "user_id": "ou_bot", "user_name": "Crewline"},
            text(" ask "),
            {"tag": "at", "user_id": "ou_bo", "user_name": "Bo"},
        ],
        [{"tag": "md", "text": '<at user_id="ou_bot">Crewline</at> ask <at id=ou_bo>Bo</at>'}],
    ],
)
def test_a_mention_that_the_list_of_mentions_leaves_out(row):
    message = receive("post", post(row))
    assert (message.text, message.mentions_bot) == ("ask @Bo", True)
    assert message.mentions == (Person(id="ou_bo", name="Bo"),)


@pytest.mark.parametrize(
    ("kind", "content", "words"),
    [
        ("vote", {"topic": "Ship?", "options": ["yes", "no"]}, "[vote]\nShip?\nyes\nno"),
        (
            "todo",
            {"summary": post([text("Fix it")]), "due_time": "9"},
            "[todo]\nFix it\ndue_time: 9",
        ),
        ("hologram", {"text": "hello"}, "[hologram]\nhello"),
        ("hologram", "hello", '[hologram]\n"hello"'),
    ],
)
def test_the_words_of_another_kind_are_quoted(kind, content, words):
    message = receive(kind, content)
    assert ([quote.text for quote in message.quoted], message.unreadable) == ([words], "")


@pytest.mark.parametrize(
    ("kind", "content"),
    [("hologram", {"key": "h"}), ("hongbao", {"text": "[红包]"}), ("share_user", {"user_id": "u"})],
)
def test_a_kind_without_words_is_unreadable(kind, content):
    message = receive(kind, content)
    assert (message.unreadable, message.quoted) == (kind, ())


def test_a_time_may_be_a_number_as_in_the_sdk():
    assert receive("text", {}, create_time=1500).sent_at == 1.5


def test_an_edit_without_its_content_does_not_empty_the_message():
    event = {
        "sender": {"sender_id": {"open_id": "ou_ann"}},
        "message": {"message_id": "om_1", "chat_id": "oc_1"},
    }
    envelope = {"header": {"event_type": "im.message.updated_v1"}, "event": event}
    assert to_event(envelope, bot="ou_bot") is None


def test_a_bot_without_an_id_is_still_heard():
    event = {"sender": {"sender_type": "bot"}, "message": {"message_id": "om_1", "chat_id": "oc_1"}}
    envelope = {"header": {"event_type": "im.message.receive_v1"}, "event": event}
    assert to_event(envelope, bot="ou_bot").sender.is_bot
