"""A card as a message: its text with entities or its rich blocks, and its keyboard."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from connectors.base import Limits, Rate
from connectors.card import MAX_LINE, Button, Card, Note
from connectors.model import Person
from connectors.telegram import answer, blocks, ids
from connectors.telegram.api import Json
from connectors.telegram.memory import callback_data
from connectors.telegram.rich import (
    BOLD,
    ITALIC,
    MAX_ENTITIES,
    MAX_TEXT,
    Mark,
    Run,
    flatten,
    measure,
    pre,
    units,
)

LIMITS = Limits(
    text_size=3_000,  # of 4,096. The lines around it are shortened until they fit in the rest.
    measure=measure,
    edit_interval=1.5,
    rates=(
        # Telegram allows one a second, with short bursts, so one burst does not follow another.
        Rate("write", "chat", 3, 3.3, pool=ids.without_topic),
        Rate("write", "chat", 5, 5.5, pool=ids.without_topic),
        Rate("write", "chat", 19, 61, pool=ids.group_of),  # of 20, for all of a group's topics
        Rate("write", "bot", 25, 1),  # of about 30
        Rate("react", "bot", 5, 1),
    ),
)
ROW_WIDTH = 32
"""Characters of labels that a phone shows side by side."""

_WIDTHS = (3 * MAX_LINE, 150, 100, 60, 30)
_TONES = {"neutral": "", "busy": "⏳ ", "attention": "✋ ", "success": "✅ ", "failure": "❌ "}
_STEPS = {"running": "▸", "done": "✓", "failed": "✗"}


@dataclass(frozen=True, slots=True)
class Forms:
    """The arguments of a post or an edit that say what it shows."""

    ordinary: Json
    rich: Json | None


def forms(card: Card, *, may_be_rich: bool) -> Forms:
    return Forms(message(card), rich_message(card) if may_be_rich else None)


def rich_message(card: Card) -> Json | None:
    """None for a card that needs no rich message. Some apps cannot show one, so what waits for
    approval never is one."""
    if card.is_plain or card.quote or not (body := blocks.of_markdown(card.text)):
        return None
    width = _WIDTHS[0]
    content = [
        *blocks.of_runs("paragraph", _head(card, width)),
        *body,
        *blocks.of_runs("paragraph", _notes(card, width)),
        *blocks.of_runs("footer", [Run(card.footer)]),
    ]
    # Otherwise Telegram would make mentions, commands and links of whatever looks like one.
    return {"rich_message": {"blocks": content, "skip_entity_detection": True}, **_keyboard(card)}


def message(card: Card) -> Json:
    text, entities = flatten([Run(card.text)]) if card.is_plain else _fitted(card)
    return {
        "text": text if text.strip() else "…",
        "entities": entities[:MAX_ENTITIES] if text.strip() else [],
        **_keyboard(card),
        # A preview would have Telegram fetch whatever address an agent wrote.
        "link_preview_options": {"is_disabled": True},
    }


def _fitted(card: Card) -> tuple[str, list[Json]]:
    """Fit a card in a message. If shorter lines make no room, the answer is left unformatted."""
    for body, width in product((answer.runs(card.text), [pre(card.text)]), _WIDTHS):
        text, entities = flatten(_runs(card, body, width))
        if units(text) <= MAX_TEXT and len(entities) <= MAX_ENTITIES:
            break
    return text, entities


def _runs(card: Card, body: list[Run], width: int) -> Iterator[Run]:
    quote = card.quote
    sections = (
        _head(card, width),
        body,
        _joined(
            ([Run(_cut(quote.title, width), (BOLD,))], [pre(quote.body, quote.language)])
            if quote
            else (),
            "\n",
        ),
        _notes(card, width),
        [Run(_cut(card.footer, width), (ITALIC,))],
    )
    yield from _joined(sections, "\n\n")


def _head(card: Card, width: int) -> list[Run]:
    status = card.status
    label = _TONES[status.tone] + status.label if status and status.label else ""
    steps = ([Run(_cut(f"{_STEPS[step.state]} {step.title}", width))] for step in card.steps)
    return _joined([[Run(_cut(label, width), (BOLD,))], *steps], "\n")


def _notes(card: Card, width: int) -> list[Run]:
    return _joined((list(_note(note, width)) for note in card.notes), "\n")


def _joined(pieces: Iterable[list[Run]], gap: str) -> list[Run]:
    filled = (piece for piece in pieces if any(run.text for run in piece))
    return [run for piece in filled for run in (Run(gap), *piece)][1:]


def _note(note: Note, room: int) -> Iterator[Run]:
    # A cut never drops a mention.
    for part in note:
        if isinstance(part, Person) and part.id.isdecimal():
            run = Run(_cut(part.name or part.id, room), (Mark("text_mention", part.id),))
        else:
            text = part.handle if isinstance(part, Person) else part
            run = Run(_cut(text, room) if room > 0 else "")
        room -= measure(run.text)
        yield run


def _cut(text: str, size: int) -> str:
    if measure(text) <= size:
        return text
    text = text[: max(size - 1, 0)]
    while text and measure(text) >= size:
        text = text[:-1]
    return f"{text}…"


def _keyboard(card: Card) -> Json:
    return {
        "reply_markup": {"inline_keyboard": list(_rows(card.buttons))} if card.buttons else None
    }


def _rows(buttons: Sequence[Button]) -> Iterator[list[Json]]:
    # The buttons of a row share its width equally, and a label that does not fit is clipped.
    row: list[Json] = []
    for button in buttons:
        key = {"text": button.label.strip() or "…", "callback_data": callback_data(button.action)}
        key |= {} if button.style == "default" else {"style": button.style}
        widest = max(8, *(len(button["text"]) for button in (*row, key)))
        if row and widest * (len(row) + 1) > ROW_WIDTH:
            yield row
            row = []
        row.append(key)
    yield row
