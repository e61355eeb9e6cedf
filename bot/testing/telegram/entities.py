"""Telegram's rules for a message's text, entities and keyboard, and how a person sees them."""

import re
from collections.abc import Mapping, Sequence
from itertools import combinations
from urllib.parse import urlsplit

from bot.testing.telegram.world import Json, bad_request

MAX_TEXT = 4096
MAX_ENTITIES = 100
MAX_CALLBACK_DATA = 64
MAX_IN_ROW = 8

USERNAME = re.compile(r"(?<![A-Za-z0-9_])@([A-Za-z0-9_]{3,32})(?![A-Za-z0-9_])")

_STYLES = {"bold", "italic", "underline", "strikethrough", "spoiler"}
_QUOTES = {"blockquote", "expandable_blockquote"}
_CODE = {"code", "pre"}
_TYPES = _STYLES | _QUOTES | _CODE | {"text_link", "text_mention"}
_AS_MARKDOWN = {"bold": "**", "strikethrough": "~~", "code": "`"}


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def check_text(text: str, entities: Sequence[Json]) -> None:
    if re.search("[\ud800-\udfff]", text):
        raise bad_request("text must be encoded in UTF-8")
    if not text.strip():
        raise bad_request("message text is empty")
    if units(text) > MAX_TEXT:
        raise bad_request("message is too long")
    _check_entities(text, entities)


def _check_entities(text: str, entities: Sequence[Json]) -> None:
    if len(entities) > MAX_ENTITIES:
        raise bad_request("ENTITIES_TOO_LONG")
    edges = _edges(text)
    for entity in entities:
        if entity["type"] not in _TYPES:
            raise bad_request("can't parse MessageEntity: Unsupported type specified")
        if entity["length"] <= 0 or not {entity["offset"], _end(entity)} <= edges.keys():
            raise bad_request("entity ends after the text, or in a middle of a UTF-16 symbol")
        if entity["type"] == "text_link" and not _is_a_link(entity["url"]):
            raise bad_request(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")
    for outer, inner in combinations(_ordered(entities), 2):
        if inner["offset"] < _end(outer) and not _may_hold(outer, inner):
            raise bad_request(f"{outer['type']} can't overlap {inner['type']}")


def check_keyboard(markup: Json | None) -> dict[str, str]:
    """Returns each label's callback data."""
    rows = (markup or {}).get("inline_keyboard", [])
    buttons = [button for row in rows for button in row]
    if any(len(row) > MAX_IN_ROW for row in rows) or len(buttons) > 100:
        raise bad_request("reply markup is too long")
    if not all(
        0 < len(button["callback_data"].encode()) <= MAX_CALLBACK_DATA for button in buttons
    ):
        raise bad_request("BUTTON_DATA_INVALID")
    if not all(button["text"] for button in buttons):
        raise bad_request("can't parse inline keyboard button: text must be non-empty")
    return {button["text"]: button["callback_data"] for button in buttons}


def notified(text: str, entities: Sequence[Json], users: Mapping[int, Json]) -> set[str]:
    """Those whom an entity names, and those whose username Telegram finds outside code."""
    ids = {user["username"].lower(): str(user["id"]) for user in users.values()}
    people = {str(entity["user"]["id"]) for entity in entities if entity["type"] == "text_mention"}
    for entity in entities:
        people.update(re.findall(r"^tg://user\?id=(\d+)", entity.get("url", "")))
    for found in USERNAME.finditer(text):
        at = units(text[: found.start()])
        if not any(e["type"] in _CODE and e["offset"] <= at < _end(e) for e in entities):
            people.add(ids.get(found[1].lower(), found[1]))
    return people


def as_seen(text: str, entities: Sequence[Json]) -> str:
    """As Markdown for code, links, bold and lists, as the other platforms' messages have it."""
    edges = _edges(text)

    def letters(start: int, end: int) -> str:
        found = text[edges[start] : edges[end]]
        if any(e["type"] in _CODE and e["offset"] <= start and end <= _end(e) for e in entities):
            return found
        return re.sub(r"(?m)^( *)• ", r"\1- ", found)

    def span(start: int, end: int, inside: Sequence[Json]) -> str:
        seen = ""
        for index, entity in enumerate(inside):
            if start <= entity["offset"] < end:
                seen += letters(start, entity["offset"])
                seen += _marked(entity, span(entity["offset"], _end(entity), inside[index + 1 :]))
                start = _end(entity)
                if re.search(r"[^\w\s]\*\*$", seen) and text[edges[start] :][:1].isalnum():
                    seen += " "  # Or Markdown would not see where the bold ends.
        return seen + letters(start, end)

    return span(0, units(text), _ordered(entities)).replace("\u2060", "")


def _marked(entity: Json, text: str) -> str:
    match entity["type"]:
        case "pre":
            return f"```{entity.get('language', '')}\n{text}\n```"
        case "text_link":
            return f"[{text}]({entity['url']})"
        case "text_mention":
            return f"@{entity['user']['id']}"
    sign = _AS_MARKDOWN.get(entity["type"], "")
    return f"{sign}{text}{sign}"


def _edges(text: str) -> dict[int, int]:
    """The index in `text` of each UTF-16 offset that is between two characters."""
    edges, offset = {0: 0}, 0
    for index, character in enumerate(text, 1):
        offset += 1 + (ord(character) > 0xFFFF)
        edges[offset] = index
    return edges


def _end(entity: Json) -> int:
    return int(entity["offset"] + entity["length"])


def _ordered(entities: Sequence[Json]) -> list[Json]:
    return sorted(entities, key=lambda entity: (entity["offset"], -entity["length"]))


def _may_hold(outer: Json, inner: Json) -> bool:
    kinds = {outer["type"], inner["type"]}
    if _end(inner) > _end(outer) or kinds <= _QUOTES:
        return False
    return outer["type"] in _QUOTES or bool(kinds & _STYLES and not kinds & _CODE)


def _is_a_link(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "tg" or (parts.scheme in ("http", "https") and "." in parts.netloc)
