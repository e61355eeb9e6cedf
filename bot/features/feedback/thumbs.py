"""The part of an answer's card that asks what people thought of it."""

from collections.abc import Sequence
from dataclasses import replace

from bot.base.translations import Translator
from connectors.card import Button, Card
from storage.tables.feedback import Feedback

_THUMBS = {"up": "👍", "down": "👎"}


def with_thumbs(card: Card, turn_id: str, given: Sequence[Feedback], i18n: Translator) -> Card:
    ratings: list[str] = [each.rating for each in given]
    buttons = tuple(
        Button(
            label=f"{thumb} {ratings.count(rating) or ''}".strip(),
            action=f"rate:{turn_id}:{rating}",
        )
        for rating, thumb in _THUMBS.items()
    )
    notes = (*card.notes, i18n.note("feedback.thanks")) if given else card.notes
    return replace(card, buttons=(*card.buttons, *buttons), notes=notes)
