"""The blocks of a rich message as Markdown. Of a kind that we do not know, the words are kept."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from connectors.markdown import fenced
from connectors.telegram import kinds
from connectors.telegram.api import Json
from connectors.telegram.rich import units

_CONTENT = ("summary", "text", "blocks", "items", "buttons", "caption", "credit")
"""The fields in which a block may hold more, in the order in which they are shown."""
_WORDS = ("text", "alternative_text", "expression", "button")
_QUOTES = ("blockquote", "expandable_blockquote", "pullquote")


def as_entities(rich_text: Any) -> Json:
    """A nested text in the form that an ordinary message has: `text`, and `entities` beside it."""
    pieces: list[str] = []
    entities: list[Json] = []

    def add(node: Any, at: int) -> int:
        if isinstance(node, str):
            pieces.append(node)
            return at + units(node)
        if isinstance(node, list):
            for child in node:
                at = add(child, at)
            return at
        kind = "text_link" if "url" in node else node.get("type", "")
        entities.append(entity := node | {"type": kind, "offset": at})
        end = add(next((node[field] for field in _WORDS if field in node), ""), at)
        entity["length"] = end - at
        return end

    add(rich_text, 0)
    return {"text": "".join(pieces), "entities": entities}


@dataclass(frozen=True, slots=True, kw_only=True)
class BlockReader:
    words: Callable[[Json], str]
    """Makes Markdown of a text with entities."""
    attach: Callable[[Json], str]
    """Takes a block's file, and returns what marks its place."""

    def read(self, blocks: Iterable[Json], gap: str = "\n\n") -> str:
        return gap.join(filter(None, map(self._block, blocks)))

    def _block(self, block: Json) -> str:
        match block.get("type"):
            case "heading":
                return f"{'#' * min(block.get('size', 1), 6)} {self._text(block['text'])}"
            case "pre":
                return fenced(as_entities(block["text"])["text"], block.get("language", ""))
            case "mathematical_expression":
                return fenced(block["expression"], "latex")
            case "list":
                return "\n".join(map(self._item, block["items"]))
            case "table":
                return "\n\n".join((*self._contents(block), self._table(block["cells"])))
            case "divider":
                return "---"
            case "anchor":
                return ""
            case "map":
                place = "[map {latitude}, {longitude}]".format_map(block["location"])
                return "\n\n".join((place, *self._contents(block)))
        text = "\n\n".join(self._contents(block))
        return "> " + text.replace("\n", "\n> ") if block.get("type") in _QUOTES else text

    def _contents(self, block: Json) -> Iterator[str]:
        if kinds.file_of(block):
            yield self.attach(block)
        for field in filter(block.get, _CONTENT):
            if field in ("blocks", "items"):
                yield self.read(block[field])
            elif field == "buttons":
                yield " ".join(map(self._text, block[field]))
            else:
                yield self._text(block[field])

    def _item(self, item: Json) -> str:
        label = f"{item['value']}." if "value" in item else item.get("label", "")
        bullet = f"{label} " if label[:1].isalnum() else "- "
        box = ("[x] " if item.get("is_checked") else "[ ] ") if item.get("has_checkbox") else ""
        return (
            bullet + box + self.read(item["blocks"], "\n").replace("\n", "\n" + " " * len(bullet))
        )

    def _table(self, cells: list[list[Json]]) -> str:
        def cell(content: Json) -> str:
            return self._text(content.get("text", "")).replace("|", "\\|").replace("\n", " ")

        rows = [list(map(cell, row)) for row in cells]
        width = max(map(len, rows), default=0)
        rows.insert(1, ["---"] * width)
        return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in rows)

    def _text(self, rich_text: Any) -> str:
        return self.words(as_entities(rich_text))
