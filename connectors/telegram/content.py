"""What a message holds: its text and entities as Markdown, and its file."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from connectors.markdown import fenced
from connectors.model import Attachment, Person
from connectors.telegram.api import Json
from connectors.telegram.people import person

_TYPED = {"bold": "**", "italic": "__", "strikethrough": "~~", "spoiler": "||"}
"""The apps make entities of these when they are typed, even in `__init__` or `a || b || c`."""
_FILES = {
    "document": "file",
    "photo": "photo.jpg",
    "video": "video.mp4",
    "video_note": "video.mp4",
    "audio": "audio.mp3",
    "voice": "voice.ogg",
}
_UNREADABLE = ("sticker", "venue", "location", "contact", "poll", "dice", "story", "checklist")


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
    is_for_another_bot: bool = False

    def read(self, message: Json) -> str:
        entities = message.get("entities") or message.get("caption_entities") or []
        ordered = sorted(entities, key=lambda entity: (entity["offset"], -entity["length"]))
        units = text_of(message).encode("utf-16-le", "surrogatepass")
        return self._span(units, 0, len(units) // 2, ordered)

    def _span(self, units: bytes, start: int, end: int, entities: Sequence[Json]) -> str:
        # Offsets count UTF-16 units, and an entity may hold others.

        def plain(first: int, last: int) -> str:
            return units[2 * first : 2 * last].decode("utf-16-le", "replace")

        text, at = "", start
        for index, entity in enumerate(entities):
            first, last = entity["offset"], min(entity["offset"] + entity["length"], end)
            if not at <= first < last:
                continue
            text += plain(at, first)
            inside = self._span(units, first, last, entities[index + 1 :])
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
                is_us = text[1:].lower() == self.us.username.lower()
                return self._mention(self.called(text[1:]), is_us=is_us, text=text)
            case "text_mention":
                who = person(entity["user"])
                return self._mention(who, is_us=who.id == str(self.us.id), text=who.handle)
            case "bot_command":
                return self._command(text, is_first=entity["offset"] == 0)
            case "code":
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

    def _command(self, text: str, *, is_first: bool) -> str:
        command, _, bot = text.partition("@")
        if bot.lower() == self.us.username.lower():
            self.mentions_bot = True
            return command
        self.is_for_another_bot |= bool(bot and is_first)
        return text


def text_of(message: Json) -> str:
    return message.get("text") or message.get("caption") or ""


def file_of(message: Json) -> Attachment | None:
    for kind, name in _FILES.items():
        if found := message.get(kind):
            # A photo comes in several sizes.
            file = max(found, key=lambda size: size["width"]) if kind == "photo" else found
            name = file.get("file_name") or name
            return Attachment(name=name, ref=file["file_id"], size=file.get("file_size"))
    return None


def unreadable_kind(message: Json) -> str:
    return next((kind for kind in _UNREADABLE if kind in message), "")
