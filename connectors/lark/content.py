"""The content of a person's message as Markdown, mentions and attachments."""

import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import PurePosixPath
from typing import Any

from connectors.lark.payload import Json, part, parts, string
from connectors.markdown import fenced
from connectors.model import Attachment, Person

FETCHED_KINDS = ("merge_forward", "interactive", "nonsupport")
"""Their events hold nothing, or only a part."""

_NAMELESS = {"image": "image.png", "audio": "audio.opus", "media": "video.mp4", "file": "file"}
_WORDLESS = ("sticker", "hongbao", "system", "folder")
"""Whatever text these hold is Lark's own, or names something that a bot cannot get."""
_WORDED = ("title", "topic", "summary", "name", "text", "content", "description", "options")
_DETAILS = ("latitude", "longitude", "start_time", "end_time", "due_time", "url")

_PLACEHOLDER = re.compile(r"(@_user_\d+|@_all)( ?)")
_IN_MARKDOWN = re.compile(
    r"(?P<ticks>`{1,9})[^`].*?(?P=ticks)"
    r'|<at (?:user_)?id="?(?P<who>[^\s"<>]+)"?>(?P<name>[^<]*)</at>'
    r"|!\[[^\[\]]*\]\((?P<image>img_[\w-]+)\)",
    re.DOTALL,
)
_MARK = re.compile(r"\[file [^\]\n]*\]\s*")
_LEADING_MARKS = re.compile(rf"^(?:{_MARK.pattern})+(?=[/!@]|\Z)")


def is_readable(kind: str) -> bool:
    return kind in ("text", "post", *_NAMELESS, *FETCHED_KINDS)


class Reader:
    """Reads one message, and collects its mentions and attachments on the way."""

    def __init__(self, message: str, mentioned: Mapping[str, Person], *, bot: str) -> None:
        self.attachments: dict[str, Attachment] = {}
        self.people = {person.id: person for person in mentioned.values() if person.id}
        self._message = message
        self._bot = bot
        self._handles = {"@_all": "@all", "all": "@all"}
        for placeholder, person in mentioned.items():
            self._handles[placeholder] = self._handle(person)

    def read(self, kind: str, content: Json) -> str:
        if kind == "text":
            return self._resolve(string(content, "text")).strip()
        if kind == "post":
            return self._post(content)
        if kind == "audio" and (words := string(content, "speech_to_text").strip()):
            return words
        if kind in _NAMELESS:
            self._attach(kind, content)
        return ""

    def describe(self, kind: str, content: Json) -> str:
        """The words in a kind that we do not know as such: a task, a poll, an event or a place."""
        if kind in _WORDLESS or not (words := list(filter(None, self._words(content)))):
            return ""
        details = (f"{name}: {content[name]}" for name in _DETAILS if string(content, name))
        return "\n".join([f"[{kind}]", *words, *details])

    def _words(self, value: Any) -> Iterator[str]:
        match value:
            case str():
                yield self._resolve(value).strip()
            case {"content": [[*_], *_]}:
                yield self._post(value)
            case list():
                for item in value:
                    yield from self._words(item)
            case dict():
                for name in _WORDED:
                    yield from self._words(value.get(name))

    def _resolve(self, text: str) -> str:
        def handle(match: re.Match[str]) -> str:
            written = self._handles.get(match[1], match[1])
            return written and written + match[2]

        return _PLACEHOLDER.sub(handle, text)

    def _post(self, content: Json) -> str:
        # The post is either the content itself or under the key of a language.
        candidates = [content, *(part(content, language) for language in content)]
        post = next((body for body in candidates if "content" in body or "content_v2" in body), {})
        # The older form is read too, for the files and mentions that only it may have.
        newer, older = self._rows(post.get("content_v2")), self._rows(post.get("content"))
        lines = [string(post, "title"), newer if newer.strip() else older]
        for file in parts(content, "files") + (parts(post, "files") if post is not content else []):
            if file.get("is_folder"):
                lines.append(f"[folder {string(file, 'file_name')}, which a bot cannot open]")
            else:
                self._attach("file", file)
        # A mark needs words to stand among, and must not hide a command or a teammate's name.
        return _LEADING_MARKS.sub("", "\n".join(lines).strip())

    def _rows(self, rows: Any) -> str:
        if isinstance(rows, list):
            return "\n".join(map(self._row, rows))
        return self._resolve(rows) if isinstance(rows, str) else ""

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
            case "text" | "":
                return self._resolve(text)
            case "md":
                return self._resolve(_IN_MARKDOWN.sub(self._in_markdown, text))
            case "a":
                address = string(node, "href")
                return (
                    f"[{text}]({address})"
                    if text and address not in ("", text)
                    else address or text
                )
            case "at":
                who = string(node, "open_id") or string(node, "user_id")
                return self._mention(who, string(node, "user_name"))
            case "code_block":
                language = string(node, "language").lower()
                return fenced(text, "" if language == "plain_text" else language)
            case "hr":
                return "***"  # Dashes would make a heading of the line above.
            case "emotion":
                return f":{string(node, 'emoji_type')}:"
            case "img" | "media" | "file":
                return self._attach("image" if tag == "img" else tag, node)
        words = self._resolve(text) or self._rows(node.get("content") or node.get("elements"))
        return " ".join(filter(None, (words, string(node, "href") or string(node, "url")))) or (
            f"[{tag}]"
        )

    def _in_markdown(self, match: re.Match[str]) -> str:
        if match["image"]:
            return self._attach("image", {"image_key": match["image"]})
        return self._mention(match["who"], match["name"]) if match["who"] else match[0]

    def _mention(self, who: str, name: str) -> str:
        if who in self._handles:
            return self._handles[who]
        if who.startswith("ou_"):  # The message's list of mentions may leave this one out.
            self.people.setdefault(who, Person(id=who, name=name))
        return self._handle(self.people[who]) if who in self.people else f"@{name or who}"

    def _handle(self, person: Person) -> str:
        return "" if person.id == self._bot else person.handle

    def _attach(self, kind: str, source: Json) -> str:
        """Collect a file, and return the mark that shows where it stood."""
        resource = "image" if kind == "image" else "file"
        if not (key := string(source, f"{resource}_key")):
            return f"[{kind}]"
        if key not in self.attachments:
            self.attachments[key] = Attachment(
                name=string(source, "file_name") or self._free_name(_NAMELESS[kind]),
                ref=f"{self._message}/{resource}/{key}",
            )
        return f"[file {self.attachments[key].name}]"

    def _free_name(self, wanted: str) -> str:
        taken, path = {file.name for file in self.attachments.values()}, PurePosixPath(wanted)
        numbered = (f"{path.stem}-{number}{path.suffix}" for number in count(2))
        return wanted if wanted not in taken else next(n for n in numbered if n not in taken)
