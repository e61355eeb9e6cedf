"""The words in a message's blocks and attachments, as text for `mrkdwn.read`."""

import re
from collections.abc import Container, Iterable, Iterator
from typing import Any

from connectors.markdown import fenced
from connectors.slack.mrkdwn import escape

Json = dict[str, Any]

_STYLES = {"code": "`", "bold": "**", "italic": "_", "strike": "~~"}
_WORDED = (
    *("title", "rich_text_title", "subtitle", "label", "text", "body", "content", "fields"),
    *("description", "alt_text", "details", "output", "caption"),
    *("elements", "blocks", "child_blocks", "tasks", "rows", "items", "block"),
)
"""The fields that hold words or further blocks, in any kind of block."""
_WORDLESS = {"actions", "divider", "rich_text", "text"}
_CODE_POINTS = re.compile(
    r"(?:10|0?[\da-f])?[\da-f]{4}(?:-(?:10|0?[\da-f])?[\da-f]{4})*", re.IGNORECASE
)


def of_blocks(blocks: Iterable[Json] | None, *, without: Container[str] = ()) -> str:
    return _lines(_block(block) for block in blocks or () if block.get("type") not in without)


def unread_kind(blocks: Iterable[Json] | None) -> str:
    """The type of the first block or rich text element in which we can find no words, if any."""
    for block in blocks or ():
        kind = str(block.get("type", ""))
        if kind.startswith("rich_text"):
            if inner := unread_kind(block.get("elements")):
                return inner
        elif kind not in _WORDLESS and not (_block(block) or _inline(block)):
            return kind
    return ""


def attached(event: Json) -> Iterator[Json]:
    """The shared messages and apps' cards that came with a message. Not the previews of links."""
    for attachment in event.get("attachments") or ():
        is_message = attachment.get("is_share") or attachment.get("is_msg_unfurl")
        if is_message or not (attachment.get("from_url") or attachment.get("is_app_unfurl")):
            yield attachment


def of_attachment(attachment: Json) -> str:
    # Where a shared message has blocks, its `text` may be no more than its notification.
    shared = (share.get("message", {}) for share in attachment.get("message_blocks") or ())
    title, link = attachment.get("title"), attachment.get("title_link")
    fields = attachment.get("fields") or ()
    parts = (
        attachment.get("pretext"),
        f"<{link}|{title}>" if title and link else title,
        _lines(of_blocks(message.get("blocks")) for message in shared) or attachment.get("text"),
        *(
            f"{field.get('title') or ''}: {field.get('value') or ''}".lstrip(": ")
            for field in fields
        ),
        of_blocks(attachment.get("blocks")),
    )
    return _lines(parts) or attachment.get("fallback") or ""


def _lines(parts: Iterable[str | None]) -> str:
    return "\n".join(part.removesuffix("\n") for part in parts if part)


def _block(node: Any) -> str:
    match node:
        case str():
            return escape(node)
        case list():
            return _lines(map(_block, node))
        case {"type": "mrkdwn", "text": str(text)}:
            return text
        case {"type": "button", "url": str(url)}:
            return f"<{escape(url)}|{_block(node.get('text'))}>"
        case {"type": "button"}:
            return ""
        case {"type": "table" | "data_table", "rows": list(rows)}:
            return _lines((_block(node.get("caption")), *_rows(rows)))
        case {"type": "raw_number", "value": number} if not node.get("text"):
            return str(number)
        case {"type": str(kind)} if kind.startswith("rich_text_"):
            return _rich_part(kind.removeprefix("rich_text_"), node)
        case dict():
            return _lines(_block(node.get(field)) for field in _WORDED)
    return ""


def _rich_part(kind: str, part: Json) -> str:
    elements = part.get("elements") or ()
    if kind == "list":
        return _lines(_items(part))
    if kind == "preformatted":
        return fenced("".join(map(_inline, elements)), part.get("language") or "")
    text = "".join(map(_styled, elements))
    return _lines(f"> {line}" for line in text.splitlines()) if kind == "quote" else text


def _items(listing: Json) -> Iterator[str]:
    indent = "    " * listing.get("indent", 0)
    for number, item in enumerate(listing.get("elements", ()), listing.get("offset", 0) + 1):
        marker = f"{number}." if listing.get("style") == "ordered" else "-"
        yield f"{indent}{marker} {_block(item)}"


def _rows(rows: list[list[Json]]) -> Iterator[str]:
    for number, row in enumerate(rows):
        yield "| " + " | ".join(map(_cell, row)) + " |"
        if number == 0:
            yield "|" + "---|" * len(row)


def _cell(cell: Json | None) -> str:
    # A bar inside a link's markup is Slack's own.
    return re.sub(r"(<[^<>]*>)|\|", lambda found: found[1] or r"\|", " ".join(_block(cell).split()))


def _styled(element: Json) -> str:
    text = _inline(element)
    if element.get("type") == "user":  # A command finds its people by their bare handles.
        return text
    words = styled = text.strip()
    for style, mark in _STYLES.items():
        if (element.get("style") or {}).get(style):
            styled = f"{mark}{styled}{mark}"
    return text.replace(words, styled, 1) if words else text


def _inline(element: Json) -> str:
    match element:
        case {"type": "user" | "canvas_user_mention", "user_id": user}:
            return f"<@{user}>"
        case {"type": "channel", "channel_id": channel}:
            return f"<#{channel}>"
        case {"type": "usergroup", "usergroup_id": group}:
            return f"<!subteam^{group}>"
        case {"type": "broadcast", "range": everyone}:
            return f"<!{everyone}>"
        case {"type": "emoji", "unicode": str(points)} if _CODE_POINTS.fullmatch(points):
            return "".join(chr(int(point, 16)) for point in points.split("-"))
        case {"type": "emoji", "name": name}:
            return f":{name}:"
        case {"url": str(url)}:
            return f"<{escape(url)}|{escape(element.get('text') or '')}>"
    return _block(element) or _block(element.get("fallback") or element.get("value"))
