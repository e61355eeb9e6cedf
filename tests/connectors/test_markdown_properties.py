"""Any Markdown, split for a platform's real limits, rendered, and judged by its simulator."""

import re
from itertools import count

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from bot.core.delivery.split import split
from bot.testing.lark import view as lark_view
from bot.testing.slack import blocks as slack_view
from connectors.card import Card, Status
from connectors.lark import render as lark_render
from connectors.markdown import markdown_parser
from connectors.slack import render as slack_render
from connectors.web.connector import WebConnector
from connectors.web.render import to_html

BLOCKS = markdown_parser().disable("inline")
MARK = "§"
"""Each is replaced by a character of its own, which no cut can fall inside."""
MARKS = re.compile("[\U00020000-\U0002ffff]")
PINGS = ["<at id=all></at>", "<!channel>", "<@U2>", "<script>"]
INLINE = [*PINGS, *'`\\|!<>*_[]()"&：字 ', "**", "![§](b)", "[§](https://example.com)", "&lt;"]
STRUCTURE = ["\n", "\n\n", "\r\n", "```", "~~~", "    ", "- ", "> ", "# ", "---", "\n-|-\n"]


def on_slack(card):
    message = slack_render.message(card)
    view = slack_view.view(message.get("blocks", []), message["text"][:40_000])
    return "\n".join(view.lines), view.mentions


def on_lark(card):
    if card.is_plain:
        view = lark_view.read_post(lark_render.plain(card.text))
    else:
        view = lark_view.read(lark_render.render(card), people=())
    return "\n".join(view.lines), view.mentions


on_each_platform = pytest.mark.parametrize(
    ("limits", "show"),
    [(slack_render.LIMITS, on_slack), (lark_render.LIMITS, on_lark)],
    ids=["slack", "lark"],
)
# Shrinking a text that fills several messages takes minutes.
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=40, phases=[Phase.generate]
)


def pieces(choices, most):
    return st.lists(st.sampled_from([MARK, *choices]), max_size=most).map("".join)


def repeated(units):
    """Once, a few times, or often enough to fill several messages."""
    sizes = st.sampled_from([0, 200, 3000, 9000])
    return st.builds(lambda unit, size: unit * (1 + size // (len(unit) + 4)), units, sizes)


WORDS = pieces(INLINE, 8).map(lambda words: f"{MARK}{words}")
LINES = repeated(WORDS.map("{}\n".format))
CELLS = pieces([mark for mark in INLINE if mark not in "|\\"], 4)
FENCES = st.builds(
    lambda margin, fence, code: (
        "\n".join(
            (margin.replace("-", " ") if number else margin) + line
            for number, line in enumerate(f"{fence}py\n{code}{fence}".split("\n"))
        )
        + "\n"
    ),
    st.sampled_from(["", "- ", "> "]),
    st.sampled_from(["```", "~~~", "````"]),
    LINES | repeated(WORDS).map("{}\n".format),
)
TABLES = repeated(CELLS.map("| § | {} |\n".format)).map("| a | b |\n|---|---|\n{}".format)
SMALL_TABLES = st.integers(1, 12).map(lambda number: "| a |\n|---|\n| § |\n\n" * number)
WELL_FORMED = st.lists(LINES | repeated(WORDS) | FENCES | TABLES | SMALL_TABLES, max_size=4).map(
    "\n\n".join
)
ANYTHING = st.lists(WELL_FORMED | repeated(pieces(INLINE + STRUCTURE, 12)), max_size=3).map("".join)


def marked(text):
    numbers = count(0x20000)
    return re.sub(MARK, lambda _: chr(next(numbers)), text)


def first_sightings(text):
    """A table's header and a fence's first line are repeated in each part."""
    return list(dict.fromkeys(MARKS.findall(text)))


def fences(markdown):
    return [token for token in BLOCKS.parse(markdown) if token.type == "fence"]


@on_each_platform
@seeded
@given(ANYTHING.map(marked))
def test_every_part_is_accepted_pings_nobody_and_keeps_the_text_in_order(limits, show, text):
    parts = split(text, limits)
    assert max(map(limits.measure, parts)) <= limits.text_size
    done = Status(label="Done", tone="success")
    views = [show(Card(status=done, text=part, footer="claude")) for part in parts]
    assert not any(mentions for _, mentions in views)
    assert first_sightings("".join(words for words, _ in views)) == MARKS.findall(text)


@on_each_platform
@seeded
@given(WELL_FORMED.map(marked))
def test_fences_are_balanced_and_hold_the_same_code(limits, show, text):
    code = ""
    for part in split(text, limits):
        for fence in fences(part):
            start, end = fence.map
            assert end - start == fence.content.count("\n") + 2, "it is never closed"
            code += fence.content
    whole = "".join(fence.content for fence in fences(text))
    assert "".join(code.split()) == "".join(whole.split())


@on_each_platform
@pytest.mark.parametrize("unit", ["&", "字", "😀", '"', "\n*a*", *PINGS])
def test_the_longest_plain_text_is_accepted_letter_for_letter(limits, show, unit):
    text = unit * (limits.text_size // limits.measure(unit))
    assert show(Card(text=text, is_plain=True)) == (text, set())


@seeded
@given(pieces(INLINE + STRUCTURE, 40).map(marked))
def test_the_web_chat_keeps_the_order_and_makes_no_tag_of_the_text(text):
    [part] = split(text, WebConnector.limits)
    page = to_html(part)
    assert not re.search("<(script|at|img|!|@)", page)
    assert MARKS.findall(page) == sorted(MARKS.findall(page))
    assert part == text
