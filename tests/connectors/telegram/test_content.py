"""Rich messages, and content that we do not know."""

import pytest

from bot.testing.parts import missing
from connectors.telegram import kinds
from tests.harness import telegram_conformance


def paragraph(text):
    return {"type": "paragraph", "text": text}


def marked(kind, text, **fields):
    return {"type": kind, "text": text, **fields}


def item(label, *blocks, **fields):
    return {"label": label, "blocks": list(blocks), **fields}


def row(*texts):
    return [{"text": text, "align": "left", "valign": "top"} for text in texts]


US = marked("mention", "@crewline_bot", username="crewline_bot")
INNER = {"type": "list", "items": [item("•", paragraph("b"), has_checkbox=True, is_checked=True)]}
EMOJI = {"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "😀"}


@pytest.mark.parametrize(
    ("blocks", "markdown"),
    [
        ([paragraph("fix a.py")], "fix a.py"),
        ([marked("heading", "Plan", size=2), {"type": "divider"}], "## Plan\n\n---"),
        ([paragraph([EMOJI, marked("bold", ["a ", marked("code", "b")])])], "😀**a `b`**"),
        ([paragraph(marked("url", "docs", url="https://a.b/"))], "[docs](https://a.b/)"),
        ([marked("pre", ["a ", marked("bold", "b")], language="py")], "```py\na b\n```"),
        ([{"type": "list", "items": [item("1.", paragraph("a"), INNER)]}], "1. a\n   - [x] b"),
        (
            [{"type": "table", "cells": [row("a", "b"), row("c|d")]}],
            "| a | b |\n| --- | --- |\n| c\\|d |  |",
        ),
        ([{"type": "blockquote", "blocks": [paragraph("a\nb")]}], "> a\n> b"),
        ([{"type": "details", "summary": "log", "blocks": [paragraph("a")]}], "log\n\na"),
        ([{"type": "mathematical_expression", "expression": "x^2"}], "```latex\nx^2\n```"),
        (
            [{"type": "buttons", "buttons": [{"text": "Open", "url": "https://a.b/"}]}],
            "[Open](https://a.b/)",
        ),
        ([marked("heading", marked("code", "/new"), size=1), paragraph("go")], "/new\n\ngo"),
        ([paragraph("a"), paragraph("/stop@other_bot")], "a\n\n/stop@other_bot"),
    ],
)
async def test_a_rich_message_is_read_as_markdown(hear, blocks, markdown):
    assert (await hear(rich_message={"blocks": blocks})).text == markdown


async def test_a_rich_message_can_mention_the_bot_and_be_quoted(hear):
    message = await hear(rich_message={"blocks": [paragraph([US, " fix a.py"])]})
    assert (message.text, message.mentions_bot) == ("fix a.py", True)
    assert [quote.text for quote in (await hear("why?", thread=message.id)).quoted] == ["fix a.py"]


async def test_the_text_marks_where_each_image_stood(telegram, hear, connector):
    before, after = ({"type": "photo", "photo": [telegram.world.photo(it)]} for it in (b"1", b"2"))
    blocks = [paragraph("from"), before, paragraph("to"), after | {"caption": {"text": "new"}}]
    message = await hear(rich_message={"blocks": blocks})
    assert message.text == "from\n\n[file photo.jpg]\n\nto\n\n[file photo (2).jpg]\n\nnew"
    files = {it.name: await anext(connector.download(it)) for it in message.attachments}
    assert files == {"photo.jpg": b"1", "photo (2).jpg": b"2"}


async def test_each_caption_of_an_album_stays_with_its_image(telegram, listening, recorder, ann):
    album = {"media_group_id": "1", "photo": [telegram.world.photo(b"1")]}
    await telegram.emit(*(telegram.write(ann, ann, album | {"caption": it}) for it in ("a", "b")))
    [message] = recorder.events
    assert message.text == "[file photo.jpg]\na\n[file photo (2).jpg]\nb"


@pytest.mark.usefixtures("unlike_telegram")
@pytest.mark.parametrize(
    ("fields", "text", "unreadable"),
    [
        ({"hologram": {"id": 1}}, "", "hologram"),
        ({}, "", "unknown"),
        ({"hologram": {"id": 1}, "caption": "see"}, "see", ""),
        ({"rich_message": {"blocks": [marked("callout", marked("glow", "mind"))]}}, "mind", ""),
        ({"rich_message": {"blocks": [{"type": "hologram"}]}}, "", "rich_message"),
        ({"rich_message": {"blocks": [{"type": "table", "cells": 3}]}}, "", "rich_message"),
        ({"photo": [{}]}, "", "photo"),
    ],
)
async def test_what_we_do_not_know_is_read_or_named(hear, fields, text, unreadable):
    message = await hear(**fields)
    assert (message.text, message.unreadable) == (text, unreadable)


def test_every_service_message_of_the_bot_api_is_known_as_one():
    if not telegram_conformance.SCHEMA.exists():
        missing("The schema of Telegram's Bot API", "run `make .tools/telegram-api.json`")
    types = telegram_conformance.bot_api()["$defs"]

    def about(field):
        return types.get(field.get("$ref", "").rpartition("/")[2], {}).get("description", "")

    fields = types["Message"]["properties"]
    notices = [name for name, field in fields.items() if "service message" in about(field)]
    assert len(notices) > 20
    assert [name for name in notices if not kinds.is_service({name: {}})] == []
