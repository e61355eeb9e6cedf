"""Reads a SKILL.md as people write it, and writes it again as every agent can read it."""

import json
import re
from dataclasses import dataclass
from pathlib import PurePosixPath

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from bot.base.codec import valid_text
from bot.features.skills.reading import Broken

MAX_HEADER = 16_000
MAX_NAME = 64
MAX_DESCRIPTION = 1024
"""Characters. Codex refuses a skill that has more."""

_OPENING = re.compile(r"\s*^[ \t]*---[ \t]*$", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_KEY = re.compile(r"[a-z][\w-]*", re.ASCII)
_NAME = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
# A field, and the lines that continue it. An indented `key:` is a mistake, and continues nothing.
_FIELD = re.compile(
    r"^(?P<key>[A-Za-z][\w-]*)[ \t]*[:：][ \t\xa0\u3000]*"
    r"(?P<value>\S.*(?:\n+[ \t]+(?![a-z][\w-]*:\s)\S.*)*)",
    re.MULTILINE,
)
_LOOKS_LIKE_YAML = re.compile(r"""[|>][-+\d]*(\s|$)|[#"'\[{]""")
_GOES_ON_AFTER_CLOSING = re.compile(r"""("[^"\\]*"|'[^']*'|\[[^\[\]]*\])[ \t]+[^\s#]""")
_COMMENT = re.compile(r"[ \t]#[ \t].*")


@dataclass(frozen=True, slots=True)
class Document:
    """A SKILL.md, without those fields of its header that are not text."""

    fields: dict[str, str]
    description_line: int
    body: str

    @property
    def description(self) -> str:
        return self.fields["description"][:MAX_DESCRIPTION].rstrip()

    @property
    def is_cut(self) -> bool:
        return len(self.fields["description"]) > MAX_DESCRIPTION

    def written(self, name: str) -> bytes:
        fields = {"name": name} | self.fields | {"name": name, "description": self.description}
        header = "".join(f"{key}: {_as_yaml(value)}\n" for key, value in fields.items())
        return f"---\n{header}---\n{self.body}".encode()


def skill_name(written: str) -> str | None:
    """A name as all agents accept it: `Release_Notes` becomes `release-notes`."""
    name = re.sub(r"[\s_.-]+", "-", written.lower()).strip("-")
    return name if _NAME.fullmatch(name) and len(name) <= MAX_NAME else None


def parse(content: bytes, path: PurePosixPath) -> Document:
    """Raises `Broken`."""
    try:
        text = re.sub(r"\r\n?", "\n", valid_text(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise Broken("not_utf8", path, line=error.object.count(b"\n", 0, error.start) + 1) from None
    if not (opening := _OPENING.match(text)):
        raise Broken("no_header", path, line=1)
    first = opening[0].count("\n") + 1
    if not (closing := _CLOSING.search(text, opening.end())):
        raise Broken("open_header", path, line=first)
    if len(header := text[opening.end() : closing.start()]) > MAX_HEADER:
        raise Broken("long_header", path, line=first, detail=MAX_HEADER)
    fields, lines = _fields(_FIELD.sub(_quoted, header), path, first)
    line = lines.get("description", first)
    if not fields.get("description"):
        raise Broken("no_description", path, line=line)
    return Document(fields, line, text[closing.end() :])


def _quoted(field: re.Match[str]) -> str:
    """Quote a value that is meant as text, so that a colon in it stays one. No line moves."""
    key, value = field["key"], field["value"]
    if _LOOKS_LIKE_YAML.match(value) and not _GOES_ON_AFTER_CLOSING.match(value):
        return f"{key}: {value}"
    text = " ".join(_COMMENT.sub("", value).split())
    return f"{key}: {json.dumps(text, ensure_ascii=False)}" + "\n" * value.count("\n")


def _fields(header: str, path: PurePosixPath, first: int) -> tuple[dict[str, str], dict[str, int]]:
    """The fields that are text, and the line of every field."""
    root, fields, lines = _compose(header, path, first), dict[str, str](), dict[str, int]()
    if root is not None and not isinstance(root, MappingNode):
        line = first + root.start_mark.line
        raise Broken("not_yaml", path, line=line, detail="expected `key: value`")
    for name, value in root.value if root else ():
        key = name.value.lower() if isinstance(name, ScalarNode) else ""
        if key in lines:
            raise Broken("repeated_key", path, line=first + name.start_mark.line, detail=key)
        lines[key] = first + name.start_mark.line
        if isinstance(value, ScalarNode) and value.value and _KEY.fullmatch(key):
            fields[key] = " ".join(valid_text(value.value).split())
    return fields, lines


def _compose(header: str, path: PurePosixPath, first: int) -> Node | None:
    try:
        root: Node | None = YAML(typ="safe", pure=True).compose(header)
    except MarkedYAMLError as error:
        # What is never closed is noticed at the header's end, far from where it began.
        is_inside = error.context_mark and not re.search("block|node", error.context or "")
        mark = error.context_mark if is_inside else error.problem_mark
        detail = ", ".join(filter(None, (error.context if is_inside else "", error.problem)))
        line = first + min(mark.line, header.rstrip().count("\n"))
        raise Broken("not_yaml", path, line=line, detail=detail) from None
    except ReaderError as error:
        line = first + header.count("\n", 0, error.position)
        raise Broken("not_yaml", path, line=line, detail=error.reason) from None
    except (RecursionError, ValueError) as error:
        raise Broken("not_yaml", path, line=first, detail=error) from None
    return root


def _as_yaml(value: str) -> str:
    if value.lower() in ("true", "false"):
        return value.lower()
    printable = "".join(it for it in value if it.isprintable() or it in "\u200c\u200d")
    # Claude Code ends a header at the first `---`, even between quotes.
    return json.dumps(printable, ensure_ascii=False).replace("---", r"-\u002d-")
