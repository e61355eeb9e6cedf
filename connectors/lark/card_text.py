"""The words in a card that Lark gives back."""

import re
from collections.abc import Iterator
from typing import Any

from connectors.lark.payload import Json, parse, part, parts, string

_WORDED = ("header", "title", "subtitle", "text_tag_list", "body", "label", "text", "content")
_NESTED = ("fields", "columns", "elements", "actions", "options", "extra")
_TRANSLATED = {"i18n_header": "header", "i18n_content": "content", "i18n": "content"}
"""Each holds a field in several languages, and stands in for it."""
_ADDRESSES = ("url", "href", "default_url", "pc_url", "android_url", "ios_url")
_LINKING = ("multi_url", "card_link", "behaviors", "action")
_ESCAPE = re.compile(r"&#(\d\d);")


def ours(card: Json) -> str:
    """Return the Markdown of one of our cards, or its plain lines if it has none."""
    markdown = [string(element, "content") for element in parts(part(card, "body"), "elements")]
    text = "\n".join(filter(None, markdown))
    return _ESCAPE.sub(lambda match: chr(int(match[1])), text) or theirs(card)


def theirs(card: Json) -> str:
    """Every line of a card, in any of the versions of its JSON."""
    return "\n".join(filter(None, _lines(parse(string(card, "json_card")) or card)))


def _lines(node: Any) -> Iterator[str]:
    match node:
        case str():
            yield node
        case list():
            for child in node:
                # A list within a list is a row of pieces.
                yield from ["".join(_lines(child))] if isinstance(child, list) else _lines(child)
        case {"property": dict(stored)}:  # The form in which Lark stores a card.
            opens = {"behaviors": stored.get("actions"), "actions": None}
            tag = node.get("tag")
            yield from _lines({**stored, "tag": tag, **(opens if tag == "button" else {})})
        case {"tag": "table"}:
            yield from _table(node)
        case {"tag": "img"}:
            yield f"[image {' '.join(_lines(node.get('alt')))}".strip() + "]"
        case {"tag": "at"}:
            yield f"@{string(node, 'user_name') or string(node, 'user_id')}"
        case {"type": "template", "data": {"template_variable": dict(values)}}:
            yield from (f"{name}: {value}" for name, value in values.items())
        case dict():
            yield from _linked(node, list(filter(None, _inside(node))))


def _table(table: Json) -> Iterator[str]:
    columns = parts(table, "columns")
    yield " | ".join(string(column, "display_name") for column in columns)
    for row in parts(table, "rows"):
        cells = (row.get(string(column, "name"), "") for column in columns)
        yield " | ".join(" ".join(_lines(cell)) or str(cell) for cell in cells)


def _inside(node: Json) -> Iterator[str]:
    translated = {
        field: _any_language(node, name) for name, field in _TRANSLATED.items() if part(node, name)
    }
    for field in (*_WORDED, *_NESTED):
        yield from _lines(node.get(field) or translated.get(field))
    yield from _lines(_any_language(node, "i18n_elements"))


def _any_language(node: Json, name: str) -> Any:
    return next(iter(part(node, name).values()), None)


def _linked(node: Json, lines: list[str]) -> list[str]:
    """An element's lines with the address that it opens. A button without one says nothing."""
    for name, target in part(node, "href").items():  # Older Markdown writes a link as ($name).
        lines = [line.replace(f"(${name})", f"({_address(target)})") for line in lines]
    if not (address := _address(node)):
        is_control = node.get("tag") == "button" and not any("](" in line for line in lines)
        return [] if is_control else lines
    return [f"[{lines[0]}]({address})"] if len(lines) == 1 else [*lines, address]


def _address(node: Any) -> str:
    match node:
        case str():
            return node if "://" in node and not node.startswith("lark://msgcard/") else ""
        case list():
            return next(filter(None, map(_address, node)), "")
        case dict():
            return _address([node.get(name) for name in (*_ADDRESSES, *_LINKING)])
    return ""
