"""Keeps a parser from making more tokens than it can in a moment."""

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from connectors.errors import Refused
from connectors.markdown import INLINE_MARKS

MAX_TOKENS = 60_000
"""Ordinary Markdown has about 200 in a kilobyte, but a table that omits its cells has 130,000."""
_TOO_MANY_TOKENS = "The text has too much Markdown to be formatted."


class _BoundedTokens(list[Token]):
    def __init__(self, most: int) -> None:
        self._most = most

    def append(self, token: Token) -> None:
        if len(self) >= self._most:
            self.clear()  # The traceback would keep them for the garbage collector to go through.
            raise Refused(_TOO_MANY_TOKENS)
        super().append(token)


def plugin(parser: MarkdownIt) -> None:
    parser.core.ruler.before("block", "bound_blocks", _bound_blocks)
    parser.core.ruler.before("inline", "bound_inline", _bound_inline)


def _bound_blocks(state: StateCore) -> None:
    # Only the cells that a table omits, and the parser fills in, can outnumber the characters so.
    state.tokens = _BoundedTokens(min(2000 + 2 * len(state.src), MAX_TOKENS))


def _bound_inline(state: StateCore) -> None:
    prose = "".join(token.content for token in state.tokens if token.type == "inline")
    if len(state.tokens) + sum(map(prose.count, INLINE_MARKS)) > MAX_TOKENS:
        state.tokens.clear()
        raise Refused(_TOO_MANY_TOKENS)
