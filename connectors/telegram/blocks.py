"""An agent's Markdown as the blocks of a rich message.

Telegram is given a tree and no markup, so nothing that an agent writes can become a mention, an
image or a button.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode as Node

from connectors.markdown import markdown_parser
from connectors.telegram.api import Json
from connectors.telegram.rich import Run, fields_of, pre

MAX_BLOCKS = 490
"""Of Telegram's 500, which leaves room for the rest of a card."""
MAX_DEPTH = 14
"""Of Telegram's 16, for blocks and the styles inside them together."""
MAX_COLUMNS = 20

_PARSER = markdown_parser()
_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_WEB_HOST = re.compile(r"https?://[\w-]+\.[\w-]", re.IGNORECASE)
_CHECKBOX = re.compile(r"\[([ xX])\] ")


def of_markdown(markdown: str) -> list[Json]:
    """Nothing if an ordinary message shows the text as well, or a rich one cannot hold it."""
    tokens = _PARSER.parse(markdown)
    is_needed = any(token.type in ("table_open", "heading_open") for token in tokens)
    return list(map(_block, Node(tokens).children)) if is_needed and _fits(tokens) else []


def of_runs(kind: str, runs: Sequence[Run]) -> list[Json]:
    """One block of the bot's own lines, unless they are empty."""
    texts = []
    for run in filter(lambda run: run.text, runs):
        text: Any = run.text
        for mark in reversed(run.marks):
            text = {"type": mark.type, "text": text, **fields_of(mark)}
        texts.append(text)
    return [{"type": kind, "text": texts}] if texts else []


def _fits(tokens: Sequence[Token]) -> bool:
    blocks = columns = 0
    for token in tokens:
        is_cell = token.tag in ("th", "td")
        blocks += token.nesting >= 0 and token.type != "inline" and not is_cell
        columns = 0 if token.tag == "tr" else columns + (is_cell and token.nesting > 0)
        depth = token.level + max((child.level for child in token.children or ()), default=0)
        if depth > MAX_DEPTH or columns > MAX_COLUMNS:
            return False
    return blocks <= MAX_BLOCKS


def _block(node: Node) -> Json:
    match node.type:
        case "paragraph":
            return {"type": "paragraph", "text": _text(node)}
        case "heading":
            return {"type": "heading", "text": _text(node), "size": int(node.tag[1])}
        case "blockquote":
            return {"type": "blockquote", "blocks": _inside(node)}
        case "bullet_list":
            return {"type": "list", "items": list(map(_item, node.children))}
        case "ordered_list":
            numbered = enumerate(node.children, int(node.attrs.get("start", 1)))
            items = [_item(item) | {"type": "1", "value": number} for number, item in numbered]
            return {"type": "list", "items": items}
        case "table":
            rows = (row for section in node.children for row in section.children)
            cells = [list(map(_cell, row.children)) for row in rows]
            return {"type": "table", "cells": cells, "is_bordered": True}
        case "hr":
            return {"type": "divider"}
    code = pre(node.content.removesuffix("\n") or " ", next(iter(node.info.split()), ""))
    return {"type": "pre", "text": code.text, **fields_of(code.marks[0])}


def _inside(node: Node) -> list[Json]:
    return list(map(_block, node.children)) or [{"type": "paragraph", "text": [" "]}]


def _item(node: Node) -> Json:
    blocks = _inside(node)
    start = blocks[0]["text"][0] if blocks[0]["type"] == "paragraph" else None
    if not (box := isinstance(start, str) and _CHECKBOX.match(start)):
        return {"blocks": blocks}
    blocks[0]["text"][0] = box.string[box.end() :]
    return {"blocks": blocks, "has_checkbox": True, "is_checked": box[1] != " "}


def _cell(node: Node) -> Json:
    align = str(node.attrs.get("style", "left")).removeprefix("text-align:")
    return {"text": _text(node), "is_header": node.type == "th", "align": align, "valign": "top"}


def _text(node: Node) -> list[Any]:
    return list(filter(None, _inline(node))) or [" "]


def _inline(parent: Node) -> Iterator[Any]:
    for node in parent.children:
        match node.type:
            case "inline":
                yield from _inline(node)
            case "strong" | "em" | "s":
                yield {"type": _STYLES[node.type], "text": _text(node)}
            case "link":
                yield from _link(node)
            case "softbreak" | "hardbreak":
                yield "\n"
            case "code_inline":
                yield {"type": "code", "text": node.content}
            case _:
                yield node.content


def _link(node: Node) -> Iterator[Any]:
    url = str(node.attrs["href"])
    if _WEB_HOST.match(url):
        yield {"type": "url", "text": _text(node), "url": url}
    else:  # Telegram refuses a host with no dot, and takes `tg://user` for a mention.
        yield from _inline(node)
        yield "" if node.markup else f" ({_PARSER.normalizeLinkText(url)})"
