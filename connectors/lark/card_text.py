"""The words in a card that Lark gives back."""

import re
from collections.abc import Iterator
from typing import Any

from connectors.lark.payload import Json, parse, part, parts, string

_WORDED = ("header", "title", "subtitle", "body", "text", "content", "fields", "columns")
_NESTED = ("property", "elements", "actions", "extra")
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
        case {"tag": "a", "href": str(url)} | {"tag": "button", "url": str(url)}:
            yield f"[{''.join(_lines(node.get('text')))}]({url})"
        case {"tag": "button"}:
            pass
        case {"tag": "table"}:
            columns = parts(node, "columns")
            yield " | ".join(string(column, "display_name") for column in columns)
            for row in parts(node, "rows"):
                yield " | ".join(str(row.get(string(column, "name"), "")) for column in columns)
        case dict():
            for field in (*_WORDED, *_NESTED):
                yield from _lines(node.get(field))
            yield from _lines(next(iter(part(node, "i18n_elements").values()), None))
