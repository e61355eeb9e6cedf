"""Each card is judged by the simulator's reading of it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.testing.slack.blocks import view
from connectors import card as bounds
from connectors.card import Button, Card, Quote, Status, Step
from connectors.markdown import markdown_parser
from connectors.model import Person
from connectors.slack import render

LIMITS = render.LIMITS
PINGS = "<!channel> <!here> <@U2> <!subteam^S1> <at id=all></at> <script> *b* :smile: &"


def seen(card):
    return view(render.blocks(card), render.notification(card))


def text_of(card):
    return "\n".join(seen(card).lines)


def fullest(text="", body="", filler="<"):
    line = filler * bounds.MAX_LINE
    button = Button(label=filler * bounds.MAX_LABEL, action=filler * bounds.MAX_ACTION)
    return Card(
        status=Status(label=line, tone="busy"),
        steps=(Step(title=line, state="done"),) * bounds.MAX_STEPS,
        text=text,
        quote=Quote(title=line, body=body),
        notes=((line, Person(id="U0123456789")),) * bounds.MAX_NOTES,
        buttons=(button,) * bounds.MAX_BUTTONS,
        footer=line,
    )


def test_the_parts_come_in_order():
    card = Card(
        status=Status(label="Waiting", tone="attention"),
        steps=(Step(title="Read a.py", state="done"), Step(title="Bash", state="running")),
        text="I will **tidy** up.",
        quote=Quote(title="Run this?", body="rm -r build"),
        notes=((Person(id="U1"), " please look"),),
        buttons=(Button(label="Allow", action="a", style="primary"),),
        footer="claude · 3 s",
    )
    assert text_of(card).splitlines() == [
        "✋ Waiting",
        "✓ Read a.py",
        "▸ Bash",
        "I will **tidy** up.",
        "Run this?",
        "rm -r build",
        "@U1 please look",
        "claude · 3 s",
    ]
    assert [button["value"] for button in seen(card).buttons] == ["a"]
    assert seen(card).mentions == {"U1"}


@pytest.mark.parametrize(
    ("source", "markdown"),
    [
        ("# Title\n\n- a\n- b\n\n> c & d < e", None),
        ("```html\n<!DOCTYPE html> &amp; ![a](b)\n```", None),
        ("- item\n\n  ```\n  <b>\n  ```", None),
        ("`Vec<T>` and ``a ` <b>``", None),
        ("<https://example.com/a>", None),
        ("vec![1, 2] and f(**a, **b)", None),
        ("**用 `x` 好**，对：**b**", None),
        ("Vec<T> \\<b>", "Vec&lt;T> &lt;b>"),
        ("**<b>**", "**&lt;b>**"),
        ("<https://example.com|bank>", "&lt;https://example.com|bank>"),
        ("![chart](https://example.com/a.png)", "[chart](https://example.com/a.png)"),
        ("![](out/a.png)", "`out/a.png`"),
        ("a\r\nb", "a\nb"),
    ],
)
def test_markdown(source, markdown):
    assert render.blocks(Card(text=source)) == [{"type": "markdown", "text": markdown or source}]


@pytest.mark.parametrize("source", ["**注意：**这里", "他说**“好”**就走了"])
def test_bold_beside_chinese_punctuation_is_bold(source):
    [block] = render.blocks(Card(text=source))
    assert "<strong>" in markdown_parser().render(block["text"])


@pytest.mark.parametrize(
    "card",
    [
        Card(text=PINGS),
        Card(text=f"`{PINGS}`"),
        Card(text=f"before\n\n```\n{PINGS}\n```\n\nafter"),
        Card(text=f"- item\n\n  ```\n  {PINGS}\n  ```"),
        Card(text=f"```{PINGS}\ncode\n```"),
        Card(text=f"| a |\n|---|\n| {PINGS} |"),
        Card(status=Status(label=PINGS, tone="neutral")),
        Card(steps=(Step(title=PINGS, state="failed"),)),
        Card(quote=Quote(title=PINGS, body="")),
        Card(quote=Quote(title="", body=PINGS)),
        Card(notes=((PINGS,),)),
        Card(footer=PINGS),
    ],
)
def test_text_stays_text(card):
    assert PINGS in text_of(card)
    assert seen(card).mentions == set()


@pytest.mark.parametrize("body", ["```\n`a`\n```", " \tx &amp; y\n\n", "a && b > c; " * 500])
def test_a_quote_is_exact(body):
    assert text_of(Card(quote=Quote(title="Run?", body=body))) == f"Run?\n{body}"


@pytest.mark.parametrize(
    "unit",
    [
        "<b",
        "汉",
        "🙂",
        "# h\n\ntext\n\n",
        "text\n\n# h\n\n",
        "---\n\n",
        "`<@U2>`\n\nx\n\n",
        "中**：a：**",
    ],
)
def test_the_fullest_card_is_accepted_and_whole(unit):
    text = unit * ((LIMITS.text_size - 10) // LIMITS.measure(unit)) + "END"
    card = fullest(text=text, body="x")
    assert "".join(text.split()) in "".join(text_of(card).split())
    assert len(render.notification(card)) < 4000
    assert len(view(render.blocks(card, with_plan=True), "").buttons) == bounds.MAX_BUTTONS


def test_the_longest_quote_is_accepted():
    assert "x" * LIMITS.text_size in text_of(fullest(body="x" * LIMITS.text_size))


@pytest.mark.parametrize(("rows", "columns"), [(400, 2), (2, 21)])
def test_a_table_too_large_for_slack_is_shown_as_written(rows, columns):
    table = "\n".join("|".join([cell] * columns) for cell in ["h", "---", *map(str, range(rows))])
    assert text_of(Card(text=table)) == table


@pytest.mark.parametrize(
    "card", [Card(), Card(text=" \n", notes=((), ("",)), quote=Quote(title="", body=""))]
)
def test_an_empty_card_is_accepted(card):
    assert text_of(card) == "…"


def test_a_bot_without_a_user_is_named_but_not_mentioned():
    card = Card(notes=((Person(id="B1", name="ci"),),))
    assert (text_of(card), seen(card).mentions) == ("@ci", set())


@pytest.mark.parametrize(
    ("card", "text"),
    [
        (Card(status=Status(label="Done", tone="success"), text="a <b>\nc"), "a &lt;b&gt; c"),
        (Card(status=Status(label="Working", tone="busy")), "Working"),
        (Card(text="x" * 999), "x" * 200),
        (Card(text="42", notes=((Person(id="U1"), " it is done."),)), "<@U1> it is done. 42"),
        (Card(notes=(("x" * 300, Person(id="U1")),)), "x" * 200 + "<@U1>"),
        (Card(notes=(("Second ", "in line"),)), "Second in line"),
    ],
)
def test_notification(card, text):
    assert render.notification(card) == text


FRAGMENTS = st.sampled_from(
    [
        *("<@U2>", "<!here>", "<", "<b", "&", "\\", "`", "```", "**", "中", "：", "!", "![", "]("),
        *(")", "\n", "\n\n", "\r", "    ", "> ", "- ", "# ", "|", "---", "[a]: ", "a"),
    ]
)


@settings(deadline=None, derandomize=True, database=None, max_examples=300)
@given(st.lists(FRAGMENTS, max_size=40).map("".join))
def test_any_markdown_is_accepted_pings_nobody_and_keeps_to_its_measure(text):
    card = Card(text=text)
    assert seen(card).mentions == set()
    assert sum(len(block.get("text", "")) for block in render.blocks(card)) <= LIMITS.measure(text)
