"""What a message holds: its words as Markdown, and its files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from connectors.markdown import fenced
from connectors.model import Attachment, Person
from connectors.telegram import kinds
from connectors.telegram.api import Json
from connectors.telegram.people import person
from connectors.telegram.rich import units
from connectors.telegram.rich_content import BlockReader, as_entities

_TYPED = {"bold": "**", "italic": "__", "strikethrough": "~~", "spoiler": "||"}
"""The apps make entities of these when they are typed, even in `__init__` or `a || b || c`."""
_COMMAND = re.compile(r"\s*(?P<mention>@\w+)?\s*(?P<name>[/!／！]\w[\w:.-]*)(?P<bot>@\w+)?(?=\s|$)")
_QUOTES = ("blockquote", "expandable_blockquote")
_START = re.compile(r"/start(\s+[\w-]{1,64})?", re.ASCII)
"""What the Start button sends. A link to the bot can add a word."""


def leading_command(text: str) -> re.Match[str] | None:
    return _COMMAND.match(text)


def without_start(text: str) -> str:
    return "/help" if _START.fullmatch(text) else text


@dataclass(frozen=True, slots=True, kw_only=True)
class BotUser:
    """Who our bot is."""

    id: int
    username: str


@dataclass(slots=True, kw_only=True)
class Reader:
    """Reads one person's words, and notes whom they mention."""

    us: BotUser
    called: Callable[[str], Person | None]
    mentions_bot: bool = False
    mentions: list[Person] = field(default_factory=list)
    files: list[Attachment] = field(default_factory=list)
    is_for_another_bot: bool = False

    def read(self, message: Json, *, may_command: bool = False) -> str:
        """The words of a message. A rich message's files are attached where they stand."""
        blocks = message.get("rich_message", {}).get("blocks")
        if not blocks:
            entities = message.get("entities") or message.get("caption_entities") or []
            words = {"text": message.get("text") or message.get("caption") or ""}
            words["entities"] = entities
            return self._words((may_command and self._as_command(words)) or words)
        reader = BlockReader(words=self._words, attach=self.attach)
        may_command &= blocks[0].get("type") in ("paragraph", "heading", "pre")
        if may_command and (command := self._as_command(as_entities(blocks[0]["text"]))):
            return f"{self._words(command)}\n\n{reader.read(blocks[1:])}"
        return reader.read(blocks)

    def attach(self, holder: Json) -> str:
        """Take a message's or a block's file, if it has one. Returns what marks its place."""
        if not (file := kinds.file_of(holder)):
            return ""
        path, number = PurePosixPath(file.name), 1
        while any(file.name == other.name for other in self.files):
            number += 1
            file = replace(file, name=f"{path.stem} ({number}){path.suffix}")
        self.files.append(file)
        return f"[file {file.name}]"

    def _as_command(self, words: Json) -> Json | None:
        """If the words begin with a command, the same without any formatting that would hide it."""
        if not (found := leading_command(words["text"])):
            return None
        end = units(found[0])
        over = [entity for entity in words["entities"] if entity["offset"] < end]
        if any(entity["type"] in _QUOTES for entity in over):
            return None  # To quote a command is not to give it.
        if found["bot"] and not self._is_us(found["bot"]):
            self.is_for_another_bot = not self._is_us(found["mention"] or "")

        def entity(kind: str, start: int, stop: int) -> Json:
            offset = units(found.string[:start])
            return {"type": kind, "offset": offset, "length": units(found.string[start:stop])}

        # Inside code, Telegram marks neither of these.
        marks = [entity("bot_command", found.start("name"), found.end())]
        marks += [entity("mention", *found.span("mention"))] if found["mention"] else []
        return words | {"entities": marks + [it for it in words["entities"] if it not in over]}

    def _words(self, words: Json) -> str:
        ordered = sorted(words["entities"], key=lambda it: (it["offset"], -it["length"]))
        encoded = words["text"].encode("utf-16-le", "surrogatepass")
        return self._span(encoded, 0, len(encoded) // 2, ordered)

    def _span(self, encoded: bytes, start: int, end: int, entities: Sequence[Json]) -> str:
        # Offsets count UTF-16 units, and an entity may hold others.

        def plain(first: int, last: int) -> str:
            return encoded[2 * first : 2 * last].decode("utf-16-le", "replace")

        text, at = "", start
        for index, entity in enumerate(entities):
            first, last = entity["offset"], min(entity["offset"] + entity["length"], end)
            if not at <= first < last:
                continue
            text += plain(at, first)
            inside = self._span(encoded, first, last, entities[index + 1 :])
            if entity["type"] == "pre":
                before = "\n" if text and not text.endswith("\n") else ""
                after = "\n" if last < end and plain(last, last + 1) != "\n" else ""
                text += before + fenced(inside, entity.get("language", "")) + after
            elif marked := self._marked(entity, inside):
                text += marked
            elif plain(last, last + 1) == " ":
                last += 1  # The space after our own mention goes with it.
            at = last
        return text + plain(at, end)

    def _marked(self, entity: Json, text: str) -> str:
        match entity["type"]:
            case "mention":
                return self._mention(self.called(text[1:]), is_us=self._is_us(text), text=text)
            case "text_mention":
                who = person(entity["user"])
                return self._mention(who, is_us=who.id == str(self.us.id), text=who.handle)
            case "bot_command":
                return self._command(text)
            case "code" if text:
                ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
                return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"
            case "text_link":
                return f"[{text}]({entity['url']})"
            case "blockquote" | "expandable_blockquote":
                return "> " + text.replace("\n", "\n> ")
        typed = _TYPED.get(entity["type"], "") if text else ""
        return f"{typed}{text}{typed}"

    def _mention(self, who: Person | None, *, is_us: bool, text: str) -> str:
        if is_us:
            self.mentions_bot = True
            return ""
        if who and who not in self.mentions:
            self.mentions.append(who)
        return text

    def _command(self, text: str) -> str:
        command, at, bot = text.partition("@")
        if not self._is_us(at + bot):
            return text
        self.mentions_bot = True
        return command

    def _is_us(self, mention: str) -> bool:
        return mention.lower() == f"@{self.us.username.lower()}"
