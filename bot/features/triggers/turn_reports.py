"""Describes a turn for the API and for events."""

from datetime import UTC, datetime

from msgspec.structs import replace

from bot.base.codec import decode
from bot.base.translations import Translator
from bot.core.failure_details import details_of
from bot.core.transaction import Transaction
from bot.features.triggers.api_types import Problem, TurnReport
from bot.link.messages import Result
from bot.sessions import card
from storage import turns
from storage.tables import Session, Turn


def timestamp(when: float) -> str:
    exact = datetime.fromtimestamp(when, UTC).isoformat(timespec="milliseconds")
    return exact.replace("+00:00", "Z")


def report(tx: Transaction, turn: Turn) -> TurnReport:
    session = tx.db.get_one(Session, turn.session_id)
    result = decode(turn.result, Result) if turn.result else Result()
    problem = None
    if failure := result.failure:
        english = Translator("en")
        message = english.plain(f"failure.{failure.kind}", subject=failure.subject)
        problem = Problem(kind=failure.kind, message=message, output=details_of(failure, english))
    described = tx.config.mask.record(
        TurnReport(
            id=turn.id,
            state=turn.state,
            finished=turn.state not in turns.UNFINISHED,
            answer="",
            failure=problem,
            bot=session.bot,
            chat=session.chat,
            thread=card.place_of(session, turn).address.thread,
            session=session.id,
            agent=session.agent,
            workspace=session.workspace,
            origin=turn.origin,
            asker=turn.asker,
            tokens=turn.tokens,
            cost=turn.cost,
            created_at=timestamp(turn.created_at),
            ended_at=timestamp(turn.ended_at) if turn.ended_at else None,
        )
    )
    return replace(described, answer=result.text)  # It is long, and was masked as it came.
