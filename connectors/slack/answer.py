"""An agent's Markdown as blocks that Slack accepts and that ping nobody.

It goes into `markdown` blocks. A passage that one cannot carry safely is shown as it was written,
in a `rich_text` block, where nothing is markup.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

from connectors.markdown import block_parser, portable
from connectors.slack.blocks import preformatted, rich_text, section, words
from connectors.slack.content import Json

if TYPE_CHECKING:
    from markdown_it.token import Token

MAX_BLOCKS = 42
"""The answer's share of a message's 50, counted after Slack has expanded the Markdown."""
MAX_TABLE_ROWS = 100
MAX_TABLE_COLUMNS = 20

_EXPANDS_TO_A_BLOCK = {"heading_open", "hr", "table_open"}
_GROWTH = {"<": 3, "*": 2, "_": 2, "\\": 2, "[": 4, "://": 2, "~": 1, "`": 1}
_MENTION = re.compile(r"<(@|#\w|!(here|channel|everyone|group|subteam))", re.IGNORECASE)
_INLINE = re.compile(
    r"""
      (?P<angle>  \\< | <(?! https?://[^\s<>|]*> ) (?=[^\s\d=-]) )
    | (?P<ticks>  `+ ) (?: (?<=`)(?!`) .*? (?<!`)(?P=ticks)(?!`) )?
    | \\.
    """,
    re.VERBOSE | re.DOTALL,
)


def measure(text: str) -> int:
    """Count a text's UTF-16 units, with room for the escapes, spaces and backticks it may get."""
    units = len(text.encode("utf-16-le")) // 2
    return units + sum(text.count(mark) * growth for mark, growth in _GROWTH.items())


@dataclass(frozen=True, slots=True, kw_only=True)
class _Passage:
    """A top-level paragraph, list, table or code block, with the blank lines after it."""

    source: str
    markdown: str = ""
    exact: Json | None = None
    """The rich text to show where there can be no `markdown`."""
    breaks: int = 0
    """Blocks of its own that Slack will make of it."""


def blocks(text: str) -> list[Json]:
    result: list[Json] = []
    for is_exact, run in groupby(_fitted(list(_passages(text))), lambda p: p.exact is not None):
        if is_exact:
            result.append(rich_text(*(passage.exact for passage in run if passage.exact)))
        elif markdown := "".join(passage.markdown for passage in run).rstrip():
            result.append({"type": "markdown", "text": markdown})
    return result


def _fitted(passages: list[_Passage]) -> Iterator[_Passage]:
    """Keep passages apart while there are blocks to spare, and join all the rest."""
    used = 1
    for index, passage in enumerate(passages):
        used += 2 * passage.breaks  # each may also split the text around it in two
        if used >= MAX_BLOCKS:
            yield _as_written("".join(rest.source for rest in passages[index:]))
            return
        yield passage


def _passages(text: str) -> Iterator[_Passage]:
    text = portable(text, autolinks=True)
    lines = [f"{line}\n" for line in text.split("\n")]
    groups: list[list[Token]] = []
    for token in block_parser().parse(text):
        if token.level == 0 and token.nesting >= 0:
            groups.append([])
        groups[-1].append(token)

    rewritten = list(lines)
    for start, end in {_span(t) for tokens in groups for t in tokens if t.type == "inline"}:
        prose = _INLINE.sub(_escape_angle, "".join(lines[start:end]))
        rewritten[start:end] = [prose, *[""] * (end - start - 1)]

    edges = [0, *(_span(tokens[0])[0] for tokens in groups[1:]), len(lines)]
    for tokens, (start, end) in zip(groups or [[]], pairwise(edges), strict=True):
        yield _passage(tokens, "".join(lines[start:end]), "".join(rewritten[start:end]))


def _passage(tokens: Sequence["Token"], source: str, markdown: str) -> _Passage:
    kinds = [token.type for token in tokens]
    if kinds.count("tr_open") > MAX_TABLE_ROWS or kinds.count("th_open") > MAX_TABLE_COLUMNS:
        return _Passage(source=source, exact=preformatted(source.rstrip()), breaks=1)
    # One that is left is in code, where an escape would show and Slack promises nothing.
    if _MENTION.search(markdown):
        if kinds in (["fence"], ["code_block"]) and _MENTION.search(code := tokens[0].content):
            return _Passage(source=source, exact=preformatted(code.removesuffix("\n")), breaks=1)
        return _as_written(source)
    breaks = sum(kind in _EXPANDS_TO_A_BLOCK for kind in kinds)
    return _Passage(source=source, markdown=markdown, breaks=breaks)


def _as_written(source: str) -> _Passage:
    return _Passage(source=source, exact=section(words(source.rstrip())), breaks=1)


def _span(token: "Token") -> tuple[int, int]:
    start, end = token.map or (0, 0)
    return start, end


def _escape_angle(found: re.Match[str]) -> str:
    # Code spans and backslash escapes are matched only to be passed over.
    return "&lt;" if found["angle"] else found[0]
