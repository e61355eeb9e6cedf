import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.core.delivery.split import beginning
from bot.testing.telegram import entities
from bot.testing.telegram.world import TelegramError
from connectors.card import (
    MAX_BUTTONS,
    MAX_LINE,
    MAX_NOTES,
    MAX_STEPS,
    Button,
    Card,
    Quote,
    Status,
    Step,
)
from connectors.model import Person
from connectors.telegram.render import LIMITS, message

PIECES = [
    *(
        "*",
        "**",
        "_",
        "~~",
        "`",
        "```",
        "\n",
        "\n\n",
        " ",
        "> ",
        "- ",
        "1. ",
        "# ",
        "|",
        "---",
        "\\",
    ),
    *(
        "[",
        "]",
        "![",
        "](https://a.b/c)",
        "](tg://user?id=5)",
        "](http://localhost)",
        "<https://a.b>",
    ),
    *("@", "&#64;", "someone", "@someone", "😀", "注：", "<b>"),
]


def seen(card):
    """What a person sees and whom it notifies, if Telegram takes the card."""
    sent = message(card)
    entities.check_text(sent["text"], sent["entities"])
    entities.check_keyboard(sent["reply_markup"])
    parts = sent["text"], sent["entities"]
    return entities.as_seen(*parts), entities.notified(*parts, {})


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("# Title\n\ntext", "**Title**\n\ntext"),
        ("- a\n  1. b\n  2. c\n- d", "- a\n  1. b\n  2. c\n- d"),
        ("**a `b` c**", "**a **`b`** c**"),
        ("**注意：**这里", "**注意：** 这里"),
        ("![chart](https://example.com/a.png)", "[chart](https://example.com/a.png)"),
        ("[app](src/app.py) [me](tg://user?id=5)", "app (`src/app.py`) me (`tg://user?id=5`)"),
        ("<http://localhost:80>", "http://localhost:80"),
        ("```py\nprint('@someone')\n```", "```py\nprint('@someone')\n```"),
        ("| a |\n|---|\n| b |", "```\n| a |\n|---|\n| b |\n```"),
        ("<b>x</b> & @someone", "<b>x</b> & @someone"),
        ("", "…"),
    ],
)
def test_markdown_is_drawn(markdown, shown):
    assert seen(Card(text=markdown)) == (shown, set())


def test_chinese_bold_is_bold_and_an_escape_is_not():
    assert message(Card(text="**注意：**这里"))["text"] == "注意：这里"
    assert message(Card(text=r"\*\*注意\*\*"))["text"] == "**注意**"


@pytest.mark.parametrize("text", ["`@someone` " * 150, "> " * 30 + "deep", "*\n" * 1500])
def test_what_telegram_cannot_draw_is_shown_as_written(text):
    assert seen(Card(text=text)) == (f"```\n{text}\n```", set())


def test_a_plain_card_is_letter_for_letter():
    assert seen(Card(text="**a** @someone", is_plain=True)) == ("**a** @someone", set())


@pytest.mark.parametrize("letter", ["x", "😀", "@a"])
def test_the_fullest_card_keeps_its_answer_and_its_mentions(letter):
    line, people = (letter * MAX_LINE)[:MAX_LINE], [str(100 + n) for n in range(MAX_NOTES)]
    half = beginning(letter * 3000, LIMITS, LIMITS.text_size // 2)
    text, mentions = seen(
        Card(
            status=Status(label=line, tone="busy"),
            steps=(Step(title=line, state="done"),) * MAX_STEPS,
            text=half,
            quote=Quote(title=line, body=half),
            notes=tuple((line, Person(id=person, name=line[:64])) for person in people),
            buttons=(Button(label="b", action="a"),) * MAX_BUTTONS,
            footer=line,
        )
    )
    assert text.count(half) == 2
    assert mentions == set(people)


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_is_accepted_and_pings_nobody(text):
    card = Card(text=text, notes=((text, text),), quote=Quote(title=text, body=text), footer=text)
    assert seen(card)[1] == set()


@pytest.mark.parametrize(
    ("text", "marks", "reason"),
    [
        ("😀" * 2049, [], "too long"),
        (" \n", [], "empty"),
        ("😀", [("bold", 0, 1)], "UTF-16"),
        ("abc", [("bold", 1, 3)], "after the text"),
        ("abc", [("bold", 0, 2), ("italic", 1, 2)], "overlap"),
        ("abc", [("pre", 0, 3), ("bold", 1, 1)], "overlap"),
        ("a" * 101, [("bold", at, 1) for at in range(101)], "ENTITIES_TOO_LONG"),
    ],
)
def test_the_simulator_refuses_bad_text(text, marks, reason):
    given = [dict(zip(("type", "offset", "length"), mark, strict=True)) for mark in marks]
    with pytest.raises(TelegramError, match=reason):
        entities.check_text(text, given)


def test_the_simulator_counts_callback_bytes_and_finds_usernames():
    with pytest.raises(TelegramError, match="BUTTON_DATA_INVALID"):
        entities.check_keyboard({"inline_keyboard": [[{"text": "a", "callback_data": "é" * 33}]]})
    assert entities.notified("hi @someone", [], {}) == {"someone"}
