import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.testing.lark import view
from connectors import card as limits
from connectors.card import Button, Card, Quote, Status, Step
from connectors.lark.markup import markdown, measure, size
from connectors.lark.render import render
from connectors.markdown import fenced
from connectors.model import Person

PING = "<at id=all></at>"
PIECES = [PING, *'`\\\n|!<>*[]()" ，字', "```", "~~~", "    ", "- ", "![a](b)", "**", "\n-|-\n"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (PING, "&#60;at id=all>&#60;/at>"),
        (r"\<b> \\<b>", r"&#60;b> \\&#60;b>"),
        ("`<b>` <b>", "`<b>` &#60;b>"),
        (r"\`<b>`", r"\`&#60;b>`"),
        ("`a\n\n<b>`", "`a\n\n&#60;b>`"),
        ("a|b\n-|-\n`x|<b>`", "a|b\n-|-\n`x|&#60;b>`"),
        ("![chart](https://example.com/a.png)", "[chart](https://example.com/a.png)"),
        ("![](out/a.png)", "`out/a.png`"),
        ("!![a](https://example.com)", "&#33;[a](https://example.com)"),
        ("vec![1]", "vec&#33;[1]"),
        ("<https://example.com>", "https://example.com"),
        ("**注意：**这里", "**注意：** 这里"),
        ("**甲**，（**乙**）2**(a)**b", "**甲**，（**乙**）2**(a)**b"),
    ],
)
def test_markdown(source, expected):
    assert markdown(source) == expected


@pytest.mark.parametrize("shape", ["```\n{}\n```", "    {}", "``{}``"])
def test_code_is_untouched(shape):
    code = shape.format(f"{PING} ![a](b) **注意：**这里 <https://example.com> &lt; \\<")
    assert markdown(code) == code


@settings(deadline=None, database=None, derandomize=True, max_examples=300)
@given(TEXTS)
def test_no_text_pings_voids_a_card_or_outgrows_its_measure(text):
    card = Card(text=text, quote=Quote(title=text, body=text), notes=((text, Person(id="ou_a")),))
    assert view.read(render(card), {"ou_a"}).mentions == {"ou_a"}
    assert size(markdown(text)) <= size("") + measure(text)
    assert measure(text) == sum(map(measure, text))


async def test_every_part_is_shown_in_order_and_letter_for_letter(lark, connector, ann, dm):
    odd = f"{PING} *a* &amp; `b` ![c](d) \\"
    body = f"echo '{odd}'\n```\n\tdone"
    card = Card(
        status=Status(label=odd, tone="attention"),
        steps=(Step(title=odd, state="done"), Step(title="ls", state="failed")),
        text=f"**hi** {PING}",
        quote=Quote(title=odd, body=body, language=f"sh\n{PING}"),
        notes=((Person(id=ann), " ", odd), (odd,), (Person(id="all"),)),
        buttons=(Button(label="Allow", action="a", style="primary"),),
        footer=odd,
    )
    await connector.post(dm, card, key="k")
    (shown,) = lark.shown
    lines = [
        odd,
        f"✓ {odd}",
        "✗ ls",
        card.text,
        odd,
        fenced(body),
        f"@{ann} {odd}",
        odd,
        "@all",
        odd,
    ]
    assert shown.text == "\n".join(lines)
    assert (shown.mentions, shown.buttons) == ({ann}, ["Allow"])


@pytest.mark.parametrize("character", ["a", "字", "😀", "<", '"', "`", "\x01"])
async def test_the_fullest_card_is_accepted(lark, connector, ann, dm, character):
    line = character * limits.MAX_LINE
    half = character * (connector.limits.text_size // 2 // connector.limits.measure(character))
    button = Button(label=character * limits.MAX_LABEL, action="x" * limits.MAX_ACTION)
    card = Card(
        status=Status(label=line, tone="busy"),
        steps=(Step(title=line, state="running"),) * limits.MAX_STEPS,
        text=f"x{half[1:]}",
        quote=Quote(title=line, body=half),
        notes=((Person(id=ann), line),) * limits.MAX_NOTES,
        buttons=(button,) * limits.MAX_BUTTONS,
        footer=line,
    )
    await connector.post(dm, card, key="k")
    assert f"{card.text}\n" in lark.shown[0].text
    assert fenced(half) in lark.shown[0].text
    assert len(lark.shown[0].buttons) == limits.MAX_BUTTONS


async def test_an_empty_text_is_accepted(lark, connector, dm):
    await connector.post(dm, Card(text=""), key="k")
    assert lark.shown[0].text == ""


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (
            "## Done\n\n- **fixed** `a.py`\n- see [the log](https://x.example/1)",
            "Done fixed a.py see the log",
        ),
        ("```sh\nmake test\n```\n> ~~two~~\nlines", "make test two lines"),
        ("| a | b |\n|---|---|\n| 1 | two |", "a b 1 two"),
        ("**命令：**make \\* &amp; <b>", "命令：make * & ‹b>"),
        ("***", "…"),
    ],
)
def test_the_summary_is_plain_words(text, summary):
    assert render(Card(text=text))["config"]["summary"] == {"content": summary}
