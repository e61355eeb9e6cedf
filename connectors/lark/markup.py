"""Makes text safe for a card, where a tag can notify everyone and an image can void the card."""

import re
import secrets
from collections.abc import Iterator, Sequence

from markdown_it.token import Token

from connectors.lark.payload import serialise
from connectors.markdown import block_parser, fenced, portable, strict_parser

_PARSER = strict_parser()
_CODE = ("code_inline", "code_block", "fence")

_HAZARD = re.compile(r"\\\\|\\?<|\\?!(?=\[)")
_PUNCTUATION = re.compile(r"[&<>*_~`\[\]()#!\\|:$+=.-]")

_GROWTH = {"<": 4, "!": 4, "`": 5, "~": 5, "*": 2, "_": 2, "\\": 2, "[": 4}
"""The bytes that a character can add: as an entity, as space beside it, or as backticks."""


def size(value: object) -> int:
    """The bytes that a value takes in a request, where a card is JSON in a JSON string."""
    return len(serialise(serialise(value)).encode())


_EXTRA = bytes(
    size(character) - size("") - 1 + _GROWTH.get(character, 0) for character in map(chr, range(128))
).ljust(256, b"\0")
"""What each byte of a text adds to its size, as a table for `bytes.translate`."""


def measure(text: str) -> int:
    """Measure a text without serialising it, since an answer is measured inside a transaction."""
    data = text.encode()
    return len(data) + sum(data.translate(_EXTRA))


def literal(text: str) -> str:
    """Card Markdown that reads as `text`, on one line."""
    return _PUNCTUATION.sub(lambda match: _entity(match[0]), re.sub(r"\s", " ", text))


def markdown(text: str) -> str:
    """Make Markdown safe for a card: code is untouched, tags become text, and images links."""
    text = _free_fences(portable(text, autolinks=False))
    code = _hazards_in_code(text)  # Last, so that nothing can undo it.
    return _HAZARD.sub(lambda found: found[0] if found.start() in code else _defused(found), text)


def _free_fences(text: str) -> str:
    """Move each code block to the margin, between blank lines. Lark sees no other."""
    if "```" not in text and "~~~" not in text:
        return text
    lines = text.split("\n")
    passages: list[str] = []
    done = indent = 0
    for fence in block_parser().parse(text):
        if fence.type == "fence" and fence.map:
            start, end = fence.map
            margin = lines[start].partition(fence.markup)[0]
            bullet = [margin.rstrip()] if margin.strip("> \t") else []
            passages.append(_outdented([*lines[done:start], *bullet], indent))
            passages.append(fenced(fence.content, fence.info.replace("`", "'")))
            done, indent = end, len(margin) if fence.level else 0
    passages.append(_outdented(lines[done:], indent))
    return "\n\n".join(filter(str.strip, passages))


def _outdented(lines: Sequence[str], indent: int) -> str:
    """Move the rest of a list to the left, since a code block has ended the items around it."""
    moved = []
    for line in lines:
        if line.strip():
            indent = min(indent, len(line) - len(line.lstrip()))
        moved.append(line[indent:])
    return "\n".join(moved).strip("\n")


def _defused(hazard: re.Match[str]) -> str:
    # A pair of backslashes is matched only so that its second one does not count as an escape.
    return hazard[0] if hazard[0] == "\\\\" else _entity(hazard[0][-1])


def _entity(character: str) -> str:
    return f"&#{ord(character)};"


def _hazards_in_code(text: str) -> set[int]:
    """The offsets of the hazards that Lark will read as code.

    Inline tokens have no positions. So each match is swapped for a word that holds its offset,
    and the parser shows where the words end up.
    """
    word = f"m{secrets.token_hex(6)}x"
    marked, count = _HAZARD.subn(lambda match: f"{word}{match.start()}x", text)
    tokens = _walk(_PARSER.parse(marked)) if count else ()
    content = " ".join(token.content for token in tokens if token.type in _CODE)
    return {int(offset) for offset in re.findall(rf"{word}(\d+)x", content)}


def _walk(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        yield token
        yield from _walk(token.children or ())
