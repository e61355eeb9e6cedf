"""Cuts Markdown into parts that fit a platform, between blocks where it can.

A code block that must be cut is closed and opened again, and a table repeats its header.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from connectors.base import Limits
from connectors.markdown import block_parser


@dataclass(slots=True)
class _Line:
    text: str
    size: int
    keep: int = 0
    """The size of the block that starts here, which is not cut if it fits in a part."""
    opens_table: bool = False
    reopen: str = ""
    """Starts a part that begins with this line."""
    close: str = ""
    """Ends a part that is cut before this line."""


def split(markdown: str, limits: Limits, *, reserve: int = 0) -> list[str]:
    """Split Markdown into one or more parts, each leaving `reserve` of the limit unused."""
    size = limits.text_size - reserve
    if limits.measure(markdown) <= size and (limits.tables is None or "|" not in markdown):
        return [markdown]
    parts: list[str] = []
    current: list[str] = []
    used = tables = 0
    for line in _lines(markdown, limits, size):
        has_too_many = line.opens_table and tables == limits.tables
        if current and (has_too_many or used + max(line.keep, line.size) > size):
            text = "".join(current)
            parts.append(text.removesuffix("\n") + "\n" + line.close if line.close else text)
            current, used = [line.reopen], limits.measure(line.reopen)
            tables = int(bool(line.reopen) and not line.close)
        current.append(line.text)
        used += limits.measure(line.text)
        tables += line.opens_table
    parts.append("".join(current))
    return [part.strip("\n") for part in parts if part.strip()] or [""]


def beginning(text: str, limits: Limits, size: int) -> str:
    """The longest start of a text that measures no more than `size`."""
    text = text[:size]
    while (measured := limits.measure(text)) > size:
        text = text[: len(text) * size // measured]
    return text


def _lines(markdown: str, limits: Limits, size: int) -> Iterator[_Line]:
    """Split into lines that each fit in a part, with room for a closing fence."""
    texts = re.findall(r"[^\n]*\n|[^\n]+", re.sub(r"\r\n?", "\n", markdown))
    lines = [_Line(text, limits.measure(text)) for text in texts]
    _mark_blocks(lines, limits, size)
    for line, following in zip(lines, [*lines[1:], _Line("", 0)], strict=True):
        closing = max(limits.measure(f"\n{side.close}") for side in (line, following))
        room = size - limits.measure(line.reopen) - closing
        if line.size <= room:
            line.size += closing
            yield line
            continue
        first = beginning(line.text, limits, room)
        yield replace(line, text=first, size=limits.measure(first) + closing)
        # The rest starts new lines, which must stay in the list or the quotation of their fence.
        margin = line.close.rstrip("`~")
        start, room = len(first), room - limits.measure(margin)
        while piece := beginning(line.text[start : start + room], limits, room):
            start += len(piece)
            yield _Line(margin + piece, size, reopen=line.reopen, close=line.close)


def _mark_blocks(lines: list[_Line], limits: Limits, size: int) -> None:
    for token in block_parser().parse("".join(line.text for line in lines)):
        if not token.map:
            continue
        block = lines[slice(*token.map)]
        is_table = token.type == "table_open"
        if not block or not (token.level == 0 or is_table or token.type == "fence"):
            continue
        if (whole := sum(line.size for line in block)) <= size:
            block[0].keep = max(block[0].keep, whole)
        if is_table:
            block[0].opens_table = True
            _repeat(block[:2], block[2:], "", size)
        elif token.type == "fence":
            indent = block[0].text.partition(token.markup)[0]
            _repeat(block[:1], block[1:], re.sub(r"[^>\s]", " ", indent) + token.markup, size)


def _repeat(head: list[_Line], body: list[_Line], close: str, size: int) -> None:
    """Have each part of a block's body start with its head, unless the head is absurdly long."""
    head_size = sum(line.size for line in head)
    if body and head_size <= size // 4:
        head[0].keep = max(head[0].keep, min(size, head_size + body[0].size + 2 * head_size))
        for line in body:
            line.reopen, line.close = "".join(line.text for line in head), close
