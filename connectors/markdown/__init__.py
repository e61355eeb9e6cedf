"""The Markdown that answers are written in.

Agents write CommonMark only roughly, so the parser reads it as they mean it. A connector draws the
parser's tokens, or else hands `portable` Markdown to its platform's own parser.
"""

import re
from bisect import bisect_left
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

INLINE_MARKS = (*"\n*_~`[]<&\\", "://")
_BLOCK_MARKS = "|>-+.)"
_ESCAPED = re.compile(r"[\\`*_\[\]~|#]|(?<=\b[A-Za-z]):(?=[`*_\[\]~|#])")
r"""The colon is that of `C:_a`, since `C:\_a` would be read as a Windows path."""


def markdown_parser(*, own_links: str = "") -> "MarkdownIt":
    """Return a new parser for what agents write: CommonMark with tables and strikethrough.

    HTML is only text. Paths, globs and names keep their `_`, `*` and backslashes. Emphasis works
    beside Chinese punctuation. Bare URLs and images become links. A link to anything but the web
    or mail becomes its label and its target as code, unless all of that matches `own_links`.

    It raises `Refused` for a text whose tokens would take seconds to make and to collect.
    """
    from connectors.markdown.parser import lenient  # Nothing is parsed before a bot has connected.

    return lenient(own_links)


def strict_parser() -> "MarkdownIt":
    """Return a new parser with the same bounds that reads by the letter, as a platform does."""
    from connectors.markdown.parser import strict

    return strict()


@cache
def block_parser() -> "MarkdownIt":
    """Return a shared parser that finds blocks, and leaves what is inside them unread."""
    return strict_parser().disable(["bound_inline", "inline"])


def portable(markdown: str, *, autolinks: bool) -> str:
    """Return Markdown that a strict parser reads as `markdown_parser` reads this.

    `autolinks` says whether that parser knows `<https://…>`.
    """
    from connectors.markdown.rewriting import rewritten

    return rewritten(markdown, autolinks)


def is_costly(text: str) -> bool:
    """Whether a text may take more than a few milliseconds to parse."""
    return len(text) > 3000 or sum(map(text.count, (*INLINE_MARKS, *_BLOCK_MARKS))) > 200


def fenced(body: str, language: str = "") -> str:
    """A code block that nothing in `body` can close."""
    fence = "```"
    if fence in body:
        lengths = range(body.count("`") + 1)
        fence = "`" * bisect_left(lengths, True, key=lambda length: "`" * length not in body)
    return f"{fence}{language}\n{body.removesuffix(chr(10))}\n{fence}"


def literal(text: str) -> str:
    """Markdown that reads as `text`, on one line."""
    return _ESCAPED.sub(r"\\\g<0>", " ".join(text.split()))
