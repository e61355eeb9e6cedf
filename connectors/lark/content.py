"""The content of a person's message as Markdown and attachments."""

import re
from collections.abc import Mapping
from typing import Any

from connectors.lark.payload import Json, part, parts, string
from connectors.markdown import fenced
from connectors.model import Attachment, Person

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all)( ?)")
_NAMELESS = {"image": "image.png", "audio": "audio.opus", "media": "video.mp4", "file": "file"}
FETCHED_KINDS = ("merge_forward", "interactive")
"""Their events hold nothing, or only a part."""
KINDS = ("text", "post", *_NAMELESS, *FETCHED_KINDS)


class Reader:
    """Reads one message, and collects its attachments on the way."""

    def __init__(self, message: str, mentioned: Mapping[str, Person], *, bot: str) -> None:
        self.attachments: dict[str, Attachment] = {}
        self._message = message
        self._handles = {"@_all": "@all", "all": "@all", bot: ""}
        for placeholder, person in mentioned.items():
            handle = "" if person.id == bot else person.handle
            self._handles |= {placeholder: handle, person.id: handle}

    def read(self, kind: str, content: Json) -> str:
        if kind == "text":
            return self._resolve(string(content, "text")).strip()
        if kind == "post":
            return self._post(content).strip()
        if kind in _NAMELESS:
            self._attach(kind, content)
        return ""

    def _resolve(self, text: str) -> str:
        def handle(match: re.Match[str]) -> str:
            written = self._handles.get(match[1], match[1])
            return written and written + match[2]

        return _PLACEHOLDER.sub(handle, text)

    def _post(self, content: Json) -> str:
        # The post is either the content itself or under the key of a language.
        candidates = [content, *(part(content, language) for language in content)]
        post = next((body for body in candidates if "content" in body or "content_v2" in body), {})
        rows = post.get("content") or post.get("content_v2")
        lines = [self._row(row) for row in rows] if isinstance(rows, list) else []
        for file in parts(content, "files") + parts(post, "files"):
            if not file.get("is_folder"):
                self._attach("file", file)
        return "\n".join([string(post, "title"), *lines])

    def _row(self, row: Any) -> str:
        line = ""
        after_block = False
        for node in row if isinstance(row, list) else [row]:
            if isinstance(node, dict) and (text := self._node(node)):
                is_block = node.get("tag") in ("code_block", "hr")
                line += f"\n{text}" if line and (is_block or after_block) else text
                after_block = is_block
        return line

    def _node(self, node: Json) -> str:
        text = string(node, "text")
        match tag := string(node, "tag"):
            case "a":
                address = string(node, "href")
                return (
                    f"[{text}]({address})"
                    if text and address not in ("", text)
                    else address or text
                )
            case "at":
                who = string(node, "user_id")
                return self._handles.get(who, f"@{string(node, 'user_name') or who}")
            case "code_block":
                language = string(node, "language").lower()
                return fenced(text, "" if language == "plain_text" else language)
            case "hr":
                return "***"  # Dashes would make a heading of the line above.
            case "emotion":
                return f":{string(node, 'emoji_type')}:"
            case "img" | "media" | "file":
                self._attach("image" if tag == "img" else tag, node)
                return ""
        return self._resolve(text)

    def _attach(self, kind: str, source: Json) -> None:
        resource = "image" if kind == "image" else "file"
        if key := string(source, f"{resource}_key"):
            self.attachments[key] = Attachment(
                name=string(source, "file_name") or _NAMELESS[kind],
                ref=f"{self._message}/{resource}/{key}",
            )
