"""Cards that tell of a host's failure, in the reader's language."""

from bot.core.delivery.split import beginning
from bot.core.failure_details import details_of
from bot.core.jobs import Completion
from bot.core.places import Place
from bot.core.posts import limits_of, say
from bot.core.transaction import Transaction
from bot.link.messages import Failure
from connectors.card import Card, Quote


def failure_card(tx: Transaction, place: Place, failure: Failure) -> Card:
    i18n, limits = tx.i18n(place), limits_of(tx, place.bot)
    body = beginning(details_of(failure, i18n).strip(), limits, limits.text_size // 3)
    return Card(
        quote=Quote(title=i18n.plain("turn.output"), body=body) if body else None,
        notes=(i18n.note(f"failure.{failure.kind}", subject=failure.subject),),
    )


def say_failure(place: Place, failure: Failure) -> Completion:
    return lambda tx: say(tx, place, failure_card(tx, place, failure))
