"""A card as Lark's card JSON 2.0."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from connectors.base import Limits, Rate
from connectors.card import MAX_LINE, Button, Card, Note, Quote
from connectors.errors import Refused
from connectors.lark import markup
from connectors.lark.payload import Json
from connectors.lark.settings import EDIT_INTERVAL
from connectors.markdown import fenced, is_costly, markdown_parser
from connectors.model import Person
from connectors.worker import Worker

if TYPE_CHECKING:
    from markdown_it.token import Token

TEXT_ID = "text"
"""The element that holds `Card.text`."""
LIMITS = Limits(
    text_size=14_000,
    measure=markup.measure,
    tables=3,
    edit_interval=EDIT_INTERVAL,
    rates=(
        # A chat takes 5 messages a second, and an upload ends with one.
        Rate("post", "chat", 4, 1.1),
        Rate("upload", "chat", 1, 1.1),
        # A message takes 5 patches a second. An entity takes 10 calls, and an edit may make two.
        Rate("edit", "message", 4, 1.1),
        # An app may call each API 50 times a second and 1,000 times a minute.
        Rate("post", "bot", 40, 1),
        Rate("post", "bot", 850, 60),
        Rate("upload", "bot", 5, 1),
        Rate("upload", "bot", 100, 60),
        Rate("edit", "bot", 45, 1),
        Rate("edit", "bot", 900, 60),
        Rate("react", "bot", 45, 1),
        Rate("react", "bot", 900, 60),
        Rate("unreact", "bot", 45, 1),
        Rate("unreact", "bot", 900, 60),
        # Reading a thread takes two calls.
        Rate("read", "bot", 20, 1),
        Rate("read", "bot", 400, 60),
    ),
)

_CARD_SIZE = 29_000
"""Lark allows 30 KB, and counts a little more than it is sent."""
_WIDTHS = (MAX_LINE, 150, 75, 36, 18, 9)
_COLOURS = {
    "neutral": "grey",
    "busy": "blue",
    "attention": "orange",
    "success": "green",
    "failure": "red",
}
_MARKS = {"running": "▸", "done": "✓", "failed": "✗"}
_OPEN_ID = re.compile(r"ou_[\w-]+", re.ASCII)
_SUMMARISED = 2000
"""The characters of an answer in which its first words are looked for."""
_PARSER = markdown_parser()
_WORKER = Worker("lark")


async def render_off_loop(card: Card, *, streaming: bool = False) -> Json:
    return await _WORKER.run_if(is_costly(card.text), render, card, streaming=streaming)


def render(card: Card, *, streaming: bool = False) -> Json:
    """Render a card, shortening its longest lines to fit, but never its text or its quote."""
    text = markup.markdown(card.text)
    config = {"update_multi": True, "streaming_mode": streaming, "summary": _summary(card)}
    for width in _WIDTHS:
        elements = list(_elements(card, text, width)) or [_markdown("")]
        document = {"schema": "2.0", "config": config, "body": {"elements": elements}}
        if markup.size(document) <= _CARD_SIZE:
            return document
    raise Refused("The card is larger than the 30 KB that Lark allows.")


def plain(text: str) -> Json:
    """The content of a `post`. A `text` message would obey tags, and has no way to escape them."""
    return {"en_us": {"content": [[{"tag": "text", "text": text or "…"}]]}}


def _summary(card: Card) -> Json:
    """What the list of chats and a notification show."""
    notes = (piece for note in card.notes for piece in note if isinstance(piece, str))
    status = card.status.label if card.status else ""
    words = status if card.is_live else _words(card.text) or " ".join(notes) or status
    return {"content": _clip(" ".join(words.split()), 60).replace("<", "‹") or "…"}


def _words(markdown: str) -> str:
    """The start of a text without its markup, which a notification would show as typed."""

    def shown(tokens: Sequence["Token"]) -> Iterator[str]:
        for token in tokens:
            yield from shown(token.children) if token.children else [token.content]
            yield " " if token.block or token.type.endswith("break") else ""

    with suppress(Refused):
        return "".join(shown(_PARSER.parse(markdown[:_SUMMARISED]))).strip()
    return ""


def _elements(card: Card, text: str, width: int) -> Iterator[Json]:
    if card.status:
        yield _line(card.status.label, width, text_color=_COLOURS[card.status.tone])
    if card.steps:
        steps = (f"{_MARKS[step.state]} {_clip(step.title, width)}" for step in card.steps)
        yield _plain("\n".join(steps), text_size="notation", text_color="grey")
    if text.strip():
        yield _markdown(text) | {"element_id": TEXT_ID}
    if card.quote:
        yield from _quote(card.quote, width)
    for note in filter(None, card.notes):
        yield _note(note, width)
    if card.buttons:
        columns = [
            {"tag": "column", "elements": [_button(button, width)]} for button in card.buttons
        ]
        yield {"tag": "column_set", "flex_mode": "flow", "columns": columns}
    if card.footer:
        yield _line(card.footer, width, text_size="notation", text_color="grey")


def _quote(quote: Quote, width: int) -> Iterator[Json]:
    if quote.title:
        yield _line(quote.title, width)
    if quote.body:
        language = quote.language if re.fullmatch(r"[\w+#-]{1,20}", quote.language) else ""
        yield _markdown(fenced(quote.body, language))


def _note(note: Note, width: int) -> Json:
    if all(isinstance(piece, str) for piece in note):
        return _line("".join(map(str, note)), width)
    line = ""
    for piece in note:
        if isinstance(piece, Person) and _OPEN_ID.fullmatch(piece.id):
            line += f"<at id={piece.id}></at>"
        elif width > 0:
            words = piece.handle if isinstance(piece, Person) else piece
            line += markup.literal(_clip(words, width))
            width -= len(words)
    return _markdown(line.strip())


def _button(button: Button, width: int) -> Json:
    return {
        "tag": "button",
        "type": button.style,
        "text": {"tag": "plain_text", "content": _clip(button.label, width)},
        "behaviors": [{"type": "callback", "value": {"action": button.action}}],
    }


def _markdown(content: str) -> Json:
    return {"tag": "markdown", "content": content}


def _line(text: str, width: int, **style: str) -> Json:
    return _plain(_clip(text, width), **style)


def _plain(text: str, **style: str) -> Json:
    return {"tag": "div", "text": {"tag": "plain_text", "content": text, **style}}


def _clip(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
