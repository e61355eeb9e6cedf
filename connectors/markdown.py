"""The Markdown that answers are written in."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


def markdown_parser() -> "MarkdownIt":
    """Return a new parser for CommonMark with tables and strikethrough. HTML is only text."""
    from markdown_it import MarkdownIt  # Nothing is parsed before a bot has connected.

    return MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


@cache
def block_parser() -> "MarkdownIt":
    """Return a shared parser that finds blocks, and leaves what is inside them unread."""
    return markdown_parser().disable("inline")


def fenced(body: str, language: str = "") -> str:
    """A code block that nothing in `body` can close."""
    longest = max(map(len, re.findall("`+", body)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{body.removesuffix(chr(10))}\n{fence}"


def literal(text: str) -> str:
    """Markdown that reads as `text`, on one line."""
    return re.sub(r"([\\`*_\[\]~|#])", r"\\\1", " ".join(text.split()))
