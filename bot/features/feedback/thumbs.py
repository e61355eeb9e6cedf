"""The part of an answer's card that asks what people thought of it."""

from bot.base.translations import Translator
from bot.core.transaction import Transaction
from connectors.card import Button, Card
from storage import feedback
from storage.tables import Turn

_THUMBS = {"up": "👍", "down": "👎"}


def thumbs(tx: Transaction, turn: Turn, i18n: Translator) -> Card:
    given = feedback.of_turn(tx.db, turn.id)
    ratings: list[str] = [vote.rating for vote in given]
    buttons = tuple(
        Button(
            label=f"{thumb} {ratings.count(rating) or ''}".strip(),
            action=f"rate:{turn.id}:{rating}",
        )
        for rating, thumb in _THUMBS.items()
    )
    return Card(buttons=buttons, notes=(i18n.note("feedback.thanks"),) if given else ())
