"""A message's blocks, checked as Slack checks them and read as a person reads them."""

import re
from collections.abc import Sized
from dataclasses import dataclass, field
from itertools import groupby

from markdown_it import MarkdownIt

from bot.testing.slack.workspace import Json, SlackError

MAX_BLOCKS = 50
MAX_MARKDOWN = 12_000
MAX_CHARACTERS = 13_000
UNFOLDED_BUTTONS = 5
"""A person sees this many of a block's buttons."""

_GFM = MarkdownIt("commonmark").enable("table").disable("inline")
_OWN_BLOCK = {"heading_open", "hr", "table_open"}
_MENTION = re.compile(r"<(?:@(\w+)|!(?:here|channel|everyone|subteam\^\w+))(?:\|[^>]*)?>")
_TASK_ICONS = {"pending": "○", "in_progress": "▸", "complete": "✓", "error": "✗"}
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}
_ENTITY = re.compile("|".join(_ENTITIES))
_CODE_SPAN_OR_ENTITY = re.compile(
    rf"\\.|(?<!`)(`+)(?!`)(?:[^\n]|\n(?!\n))*?(?<!`)\1(?!`)|{_ENTITY.pattern}"
)


@dataclass
class View:
    lines: list[str] = field(default_factory=list)
    buttons: list[Json] = field(default_factory=list)
    mentions: set[str] = field(default_factory=set)


def view(blocks: list[Json], text: str) -> View:
    """Raises `SlackError`. Beside blocks, `text` is not shown but its mentions still ping."""
    reader = _Reader()
    fallback = reader.mrkdwn(text)
    if not blocks:
        if not text:
            raise SlackError("no_text")
        reader.view.lines.append(fallback)
    try:
        for block in blocks:
            reader.block(block)
    except (KeyError, TypeError) as error:
        raise SlackError("invalid_blocks", f"missing or mistyped field: {error}") from None
    _require(reader.blocks <= MAX_BLOCKS, f"{reader.blocks} blocks; no more than 50 are allowed")
    if reader.markdown_size > MAX_MARKDOWN or reader.size > MAX_CHARACTERS:
        raise SlackError("msg_blocks_too_long")
    return reader.view


class _Reader:
    def __init__(self) -> None:
        self.view = View()
        self.blocks = 0
        self.size = 0
        self.markdown_size = 0

    def block(self, block: Json) -> None:
        self.blocks += 1
        lines = self.view.lines
        match block["type"]:
            case "markdown":
                lines.append(self._markdown(self._counted(block["text"], MAX_MARKDOWN)))
            case "section":
                lines.append(self._text(block["text"], 3000))
            case "header":
                lines.append(self._text(block["text"], 150))
            case "context":
                _between(block["elements"], 10, "context elements")
                lines.append(" ".join(self._text(element, 3000) for element in block["elements"]))
            case "rich_text":
                _between(block["elements"], MAX_CHARACTERS, "rich text parts")
                lines.extend(map(self._rich_part, block["elements"]))
            case "actions":
                self._actions(block["elements"])
            case "plan":
                lines.extend(self._plan(block))
            case other:
                _require(other == "divider", f"unsupported block type {other}")

    def mrkdwn(self, text: str) -> str:
        return _ENTITY.sub(lambda found: _ENTITIES[found[0]], _MENTION.sub(self._ping, text))

    def _ping(self, mention: re.Match[str]) -> str:
        self.view.mentions.add(who := mention[1] or "all")
        return f"@{who}"

    def _markdown(self, source: str) -> str:
        """Entities are decoded outside code. To be strict, mentions count even inside it."""
        self.markdown_size += len(source)
        tokens = _GFM.parse(source)
        tops = [token.type for token in tokens if token.level == 0 and token.nesting >= 0]
        runs = groupby(tops, _OWN_BLOCK.__contains__)
        self.blocks += sum(len(list(run)) if own else 1 for own, run in runs) - 1

        rows = columns = 0
        code: set[int] = set()
        for token in tokens:
            if token.type == "table_open":
                rows = columns = 0
            elif token.type in ("fence", "code_block") and token.map:
                code.update(range(*token.map))
            rows += token.type == "tr_open"
            columns += token.type == "th_open"
            _require(rows <= 100 and columns <= 20, "a table has at most 100 rows and 20 columns")

        passages = []
        lines = enumerate(_MENTION.sub(self._ping, source).split("\n"))
        for is_code, run in groupby(lines, lambda numbered: numbered[0] in code):
            passage = "\n".join(line for _, line in run)
            passages.append(passage if is_code else _decode_prose(passage))
        return "\n".join(passages)

    def _text(self, text: Json, limit: int) -> str:
        _require(text["type"] in ("plain_text", "mrkdwn"), f"unsupported text type {text['type']}")
        content = self._counted(text["text"], limit)
        return self.mrkdwn(content) if text["type"] == "mrkdwn" else content

    def _rich_part(self, part: Json) -> str:
        if part["type"] == "rich_text_list":
            return "\n".join(f"• {self._rich_part(item)}" for item in part["elements"])
        kinds = ("rich_text_section", "rich_text_preformatted", "rich_text_quote")
        _require(part["type"] in kinds, f"unsupported rich text type {part['type']}")
        _between(part["elements"], MAX_CHARACTERS, "rich text elements")
        return "".join(map(self._rich_element, part["elements"]))

    def _rich_element(self, element: Json) -> str:
        match element["type"]:
            case "text":
                return self._counted(element["text"], MAX_CHARACTERS)
            case "link":
                return f"{self._counted(element['text'], MAX_CHARACTERS)} ({element['url']})"
            case "user":
                _require(bool(re.fullmatch(r"[UW]\w+", element["user_id"])), "not a user id")
                return self.mrkdwn(f"<@{element['user_id']}>")
            case "broadcast" | "usergroup":
                return self.mrkdwn("<!channel>")
        raise SlackError("invalid_blocks", f"unsupported rich text element {element['type']}")

    def _plan(self, plan: Json) -> list[str]:
        """Unfolded. A title that only repeats one of the tasks is read once."""
        title, tasks = self._counted(plan["title"], 256), plan["tasks"]
        _require(len({task["task_id"] for task in tasks}) == len(tasks), "a task_id is repeated")
        lines = [f"{_TASK_ICONS[t['status']]} {self._counted(t['title'], 256)}" for t in tasks]
        return lines if any(task["title"] == title for task in tasks) else [title, *lines]

    def _actions(self, buttons: list[Json]) -> None:
        _between(buttons, 25, "actions")
        ids = {button["action_id"] for button in buttons}
        _require(len(ids) == len(buttons), "an action_id is repeated")
        for button in buttons:
            _require(button["type"] == "button", f"unsupported element {button['type']}")
            _require(button["text"]["type"] == "plain_text", "a label must be plain_text")
            _require(button.get("style") in (None, "primary", "danger"), "unknown button style")
            self._text(button["text"], 75)
            _between(button["action_id"], 255, "characters in an action_id")
            _between(button.get("value", " "), 2000, "characters in a value")
        self.view.buttons.extend(buttons[:UNFOLDED_BUTTONS])

    def _counted(self, text: str, limit: int) -> str:
        _between(text, limit, "characters")
        self.size += len(text)
        return text


def _decode_prose(text: str) -> str:
    return _CODE_SPAN_OR_ENTITY.sub(lambda found: _ENTITIES.get(found[0], found[0]), text)


def _between(items: Sized, most: int, what: str) -> None:
    _require(1 <= len(items) <= most, f"{len(items)} {what}; there must be 1 to {most}")


def _require(condition: bool, complaint: str) -> None:
    if not condition:
        raise SlackError("invalid_blocks", complaint)
