import re

import pytest

from connectors.web.render import plain_html, to_html


def link(url, label):
    return f'<a href="{url}" target="_blank" rel="noopener noreferrer">{label}</a>'


@pytest.mark.parametrize(
    ("markdown", "html"),
    [
        ("<script>x</script> <@U2>", "&lt;script&gt;x&lt;/script&gt; &lt;@U2&gt;"),
        ("[a](https://example.com)", link("https://example.com", "a")),
        ("[a](mailto:a@example.com)", link("mailto:a@example.com", "a")),
        ("[a](#chat=group-1)", '<a href="#chat=group-1">a</a>'),
        ("![<b>](https://example.com/a.png)", link("https://example.com/a.png", "&lt;b&gt;")),
        (
            "[![a](https://example.com/a.png)](https://example.com)",
            link("https://example.com", "a"),
        ),
        (
            "(https://example.com/a).",
            f"({link('https://example.com/a', 'https://example.com/a')}).",
        ),
        ("`https://example.com`", "<code>https://example.com</code>"),
        (
            "**注意：**这里是**「重点」**。",
            "<strong>注意：</strong>这里是<strong>「重点」</strong>。",
        ),
        ("one\ntwo", "one<br />\ntwo"),
    ],
)
def test_inline(markdown, html):
    assert to_html(markdown) == f"<p>{html}</p>\n"


@pytest.mark.parametrize(
    "url", ["javascript:x", "data:image/png;base64,AA", "file:///a", "//example.com", "#token=x"]
)
def test_nothing_else_is_a_link(url):
    assert not re.search("<(a|img)", to_html(f"[a]({url}) ![a]({url}) <{url}>"))


def test_cells_are_aligned_without_styles():
    html = to_html("| a |\n|--:|\n| 1 |")
    assert '<td class="right">1</td>' in html
    assert "style" not in html


def test_plain_text_is_neither_markdown_nor_html():
    assert plain_html("**a**\n<b>") == '<p class="plain">**a**\n&lt;b&gt;</p>'
