"""The Markdown that answers are written in."""

import re
from bisect import bisect_left
from functools import cache
from typing import TYPE_CHECKING

from connectors.errors import Refused

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_core import StateCore
    from markdown_it.token import Token

MAX_TOKENS = 60_000
"""Ordinary Markdown has about 200 in a kilobyte, but a table that omits its cells has 130,000."""
_INLINE_MARKS = "\n*_~`[]<&\\"
_BLOCK_MARKS = "|>-+.)"
_TOO_MANY_TOKENS = "The text has too much Markdown to be formatted."


class _BoundedTokens(list["Token"]):
    def __init__(self, most: int) -> None:
        self._most = most

    def append(self, token: "Token") -> None:
        if len(self) >= self._most:
            self.clear()  # The traceback would keep them for the garbage collector to go through.
            raise Refused(_TOO_MANY_TOKENS)
        super().append(token)


def markdown_parser() -> "MarkdownIt":
    """Return a new parser for CommonMark with tables and strikethrough. HTML is only text.

    It raises `Refused` for a text whose tokens would take seconds to make and to collect.
    """
    from markdown_it import MarkdownIt  # Nothing is parsed before a bot has connected.

    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    parser.core.ruler.before("block", "bound_blocks", _bound_blocks)
    parser.core.ruler.before("inline", "bound_inline", _bound_inline)
    return parser


@cache
def block_parser() -> "MarkdownIt":
    """Return a shared parser that finds blocks, and leaves what is inside them unread."""
    return markdown_parser().disable(["bound_inline", "inline"])


def _bound_blocks(state: "StateCore") -> None:
    # Only the cells that a table omits, and the parser fills in, can outnumber the characters so.
    state.tokens = _BoundedTokens(min(2000 + 2 * len(state.src), MAX_TOKENS))


def _bound_inline(state: "StateCore") -> None:
    prose = "".join(token.content for token in state.tokens if token.type == "inline")
    if len(state.tokens) + sum(map(prose.count, _INLINE_MARKS)) > MAX_TOKENS:
        state.tokens.clear()
        raise Refused(_TOO_MANY_TOKENS)


def is_costly(text: str) -> bool:
    """Whether a text may take more than a few milliseconds to parse."""
    return len(text) > 3000 or sum(map(text.count, _INLINE_MARKS + _BLOCK_MARKS)) > 200


def fenced(body: str, language: str = "") -> str:
    """A code block that nothing in `body` can close."""
    fence = "```"
    if fence in body:
        lengths = range(body.count("`") + 1)
        fence = "`" * bisect_left(lengths, True, key=lambda length: "`" * length not in body)
    return f"{fence}{language}\n{body.removesuffix(chr(10))}\n{fence}"


def literal(text: str) -> str:
    """Markdown that reads as `text`, on one line."""
    return re.sub(r"([\\`*_\[\]~|#])", r"\\\1", " ".join(text.split()))
