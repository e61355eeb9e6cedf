"""Checks a card as Lark does, and reads it as a person would."""

import html
import json
import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

from markdown_it import MarkdownIt

from bot.testing.lark.tenant import Json, Posted, Refusal, Tenant

MAX_BYTES = 30 * 1024
MAX_ELEMENTS = 200
MAX_TABLES = 3

_TAGS = ("markdown", "div", "plain_text", "column_set", "column", "button", "hr")
_MARKDOWN = MarkdownIt("commonmark").enable("table").disable("html_block")
_ADDRESS = re.compile(r"[\w.+-]@[\w-]+\.[a-z]{2}", re.ASCII)
_MENTION = re.compile(r"<at\s+(?:ids?|user_id|email)=['\"]?([^\s'\">]*)[^>]*>(?:[^<]*</at>)?")
_INLINE = re.compile(
    rf"{_MENTION.pattern}|\\.|(?<!`)(`+)(?!`).+?(?<!`)\2(?!`)|(?P<entity>&#?\w+;)", re.DOTALL
)


@dataclass(kw_only=True)
class View:
    content: Json
    lines: list[str] = field(default_factory=list)
    mentions: set[str] = field(default_factory=set)
    buttons: list[tuple[str, Any]] = field(default_factory=list)
    tables: int = 0

    def show(self, message: Posted) -> None:
        assert message.shown
        message.content = self.content
        message.shown.text = "\n".join(filter(None, self.lines))
        message.shown.history.append(message.shown.text)
        message.shown.mentions = self.mentions
        message.shown.buttons = [label for label, _ in self.buttons]
        message.actions.update(self.buttons)


def read(card: Json, people: Container[str]) -> View:
    """Raises `Refusal` for a card that Lark would not take."""
    if card.get("schema") != "2.0":
        raise _rejected("only card JSON 2.0 is simulated")
    _check_size(card)
    found = list(elements(card))
    _check_structure(found)
    view = View(content=card)
    for element in found:
        match element["tag"]:
            case "markdown":
                _read_markdown(element["content"], view)
            case "div":
                view.lines.append(element["text"]["content"])
            case "button":
                (behaviour,) = element["behaviors"]
                view.buttons.append((element["text"]["content"], dict(behaviour["value"])))
    if view.tables > MAX_TABLES:
        raise _rejected("ErrCode: 11310; card table number over limit")
    if unknown := [
        mention for mention in view.mentions if mention != "all" and mention not in people
    ]:
        raise _rejected(f"ErrCode: 100290; there is an invalid user resource: {unknown}")
    return view


def read_post(post: Json) -> View:
    """A rich-text message, of whose nodes only words and mentions are simulated."""
    _check_size(post)
    (language,) = post.values()
    view = View(content=post)
    for row in language["content"]:
        view.mentions.update(node["user_id"] for node in row if node["tag"] == "at")
        if any(node["tag"] not in ("text", "at") for node in row):
            raise Refusal(230001, "only text and at nodes are simulated")
        view.lines.append("".join(node.get("text") or f"@{node['user_id']}" for node in row))
    return view


def audit(view: View, tenant: Tenant) -> View:
    """Raises `Refusal` for what the organisation lets no bot show."""
    if tenant.audits_addresses and any(map(_ADDRESS.search, view.lines)):
        reason = "The messages do NOT pass the audit, ext=contain sensitive data: EMAIL_ADDRESS"
        raise Refusal(230028, reason, listed=False)
    return view


def elements(node: Any) -> Iterator[Json]:
    """Everything with a tag, from top to bottom."""
    if isinstance(node, dict):
        if "tag" in node:
            yield node
        node = [value for name, value in node.items() if name != "behaviors"]
    if isinstance(node, list):
        for child in node:
            yield from elements(child)


def _check_size(content: Json) -> None:
    if len(json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode()) > MAX_BYTES:
        raise Refusal(230025, "the content is larger than 30 KB")


def _check_structure(found: list[Json]) -> None:
    if len(found) > MAX_ELEMENTS:
        raise Refusal(300305, "the card has more than 200 elements")
    if unknown := [element["tag"] for element in found if element["tag"] not in _TAGS]:
        raise _rejected(f"unsupported tags: {unknown}")
    ids = [element["element_id"] for element in found if "element_id" in element]
    if len(set(ids)) < len(ids):
        raise Refusal(300301, "duplicate element_id")
    if not all(re.fullmatch(r"[A-Za-z]\w{0,19}", other, re.ASCII) for other in ids):
        raise _rejected(f"invalid element_id among {ids}")


def _read_markdown(source: str, view: View) -> None:
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", source)
    text, done = "", 0
    for block in _MARKDOWN.parse(source):
        view.tables += block.type == "table_open"
        if block.type in ("fence", "code_block") and block.map:
            start, end = block.map
            text += _prose("".join(lines[done:start])) + "".join(lines[start:end])
            done = end
        for token in block.children or ():
            if token.type == "image" and not str(token.attrs["src"]).startswith("img_"):
                raise _rejected("ErrCode: 200570; card contains invalid image keys")
            if token.type == "html_inline" and (mention := _MENTION.match(token.content)):
                view.mentions.update(mention[1].split(","))
    view.lines.append(text + _prose("".join(lines[done:])))


def _prose(source: str) -> str:
    def shown(match: re.Match[str]) -> str:
        if match["entity"]:
            return html.unescape(match[0])
        return f"@{match[1]}" if match[1] else match[0]

    return "".join(_INLINE.sub(shown, paragraph) for paragraph in re.split(r"(\n\s*\n)", source))


def _rejected(reason: str) -> Refusal:
    return Refusal(230099, f"Failed to create card content, ext={reason}")
