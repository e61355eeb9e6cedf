"""Telegram's rules for a rich message, and how a person sees one."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.testing.telegram.entities import USERNAME
from bot.testing.telegram.world import Json, bad_request

MAX_TEXT, MAX_BLOCKS, MAX_DEPTH, MAX_COLUMNS = 32_768, 500, 16, 20

_AS_MARKDOWN = {"bold": "**", "strikethrough": "~~", "code": "`"}
_INNER = ("text", "blocks", "items", "cells")


def stored(given: Json) -> Json:
    """What Telegram makes of the blocks that it is sent."""
    if "blocks" not in given:
        raise bad_request("can't parse rich message: this simulator reads no HTML or Markdown")
    nodes = list(_nodes(given["blocks"]))
    blocks = [node for node, _, is_text in nodes if not is_text and "align" not in node]
    rows = [row for block in blocks for row in block.get("cells", ())]
    if not blocks:
        raise bad_request("rich message must be non-empty")
    if (
        len(blocks) + len(rows) > MAX_BLOCKS
        or len(as_seen(given)) > MAX_TEXT
        or any(depth > MAX_DEPTH for _, depth, _ in nodes)
        or any(len(row) > MAX_COLUMNS for row in rows)
    ):
        raise bad_request("rich message is too large")
    return {"blocks": list(map(_labelled, given["blocks"]))}


def notified(given: Json, users: Mapping[int, Json]) -> set[str]:
    people: set[str] = set()
    for node, _, _ in _nodes(given["blocks"]):
        people.update([str(node["user"]["id"])] if "user" in node else ())
        people.update(re.findall(r"^tg://user\?id=(\d+)", node.get("url", "")))
    if not given.get("skip_entity_detection"):
        ids = {user["username"].lower(): str(user["id"]) for user in users.values()}
        people.update(ids.get(name.lower(), name) for name in USERNAME.findall(as_seen(given)))
    return people


def as_seen(holder: Json, gap: str = "\n\n") -> str:
    """As Markdown, as the other platforms' messages have it."""
    return gap.join(map(_block, holder["blocks"]))


def _block(block: Json) -> str:
    match block["type"]:
        case "heading":
            return f"{'#' * block['size']} {_text(block['text'])}"
        case "pre":
            return f"```{block.get('language', '')}\n{_text(block['text'])}\n```"
        case "list":
            return "\n".join(map(_item, block["items"]))
        case "table":
            rows = [[_text(cell["text"]).strip() for cell in row] for row in block["cells"]]
            lines = [f"| {' | '.join(row)} |" for row in rows]
            return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
        case "blockquote":
            return "> " + as_seen(block).replace("\n", "\n> ")
        case "divider":
            return "---"
    return _text(block["text"])


def _item(item: Json) -> str:
    label = f"{item['value']}. " if "value" in item else "- "
    box = ("☑ " if item.get("is_checked") else "☐ ") if item.get("has_checkbox") else ""
    return label + box + as_seen(item, "\n").replace("\n", "\n" + " " * len(label))


def _text(text: Any) -> str:
    match text:
        case str():
            return text
        case list():
            return "".join(map(_text, text))
        case {"type": "url"}:
            return f"[{_text(text['text'])}]({text['url']})"
        case {"type": "text_mention"}:
            return f"@{text['user']['id']}"
    sign = _AS_MARKDOWN.get(text["type"], "")
    return f"{sign}{_text(text['text'])}{sign}"


def _nodes(node: Any, depth: int = 0, *, is_text: bool = False) -> Iterator[tuple[Json, int, bool]]:
    if isinstance(node, list):
        for child in node:
            yield from _nodes(child, depth, is_text=is_text)
    elif isinstance(node, dict):
        yield node, depth, is_text
        for field in _INNER:
            yield from _nodes(node.get(field), depth + 1, is_text=is_text or field == "text")


def _labelled(block: Json) -> Json:
    if "items" in block:
        label = {True: "{value}.", False: "•"}
        items = (it | {"label": label["value" in it].format_map(it)} for it in block["items"])
        return block | {"items": list(map(_labelled, items))}
    return block | {"blocks": list(map(_labelled, block["blocks"]))} if "blocks" in block else block
