"""Which turns a usage limit keeps waiting, and until when."""

from bot.base.roles import Role
from bot.core.transaction import Transaction
from bot.sessions import fallback, session_config
from bot.sessions.waits import Wait
from storage import sessions, turns, usage_limits
from storage.slots import QueueEntry
from storage.tables import Session, Turn
from storage.tables.askers import Origin
from storage.tables.usage_limits import Hold

MINUTE, DAY = 60.0, 86400.0
MAX_AHEAD = 32 * DAY
"""No limit lasts longer than a month, so a later reset time is a mistake."""
CLOCK_SKEW = 2 * MINUTE
MIN_PAUSE, MAX_PAUSE = 15 * MINUTE, 120 * MINUTE
"""Between two tries, while the reset time is not known."""


class _Known:
    may_have_holds = True
    """False spares each turn a query, while no agent has reached a limit."""
    has_looked = False


def every(tx: Transaction) -> list[Hold]:
    known = tx.services.state(_Known)
    holds = usage_limits.every(tx.db) if known.may_have_holds else []
    if not known.has_looked:
        known.has_looked, known.may_have_holds = True, bool(holds)
    return holds


def add(tx: Transaction, hold: Hold) -> None:
    known = tx.services.state(_Known)
    known.has_looked = known.may_have_holds = True
    tx.db.add(hold)
    tx.db.flush()


def model_of(tx: Transaction, session: Session) -> str:
    agent = session_config.agent_of(tx.config, session)
    return session.model or (agent and agent.model) or ""


def guest_of(turn: Turn) -> str | None:
    return turn.asker if turn.role == str(Role.GUEST) else None


def of_agent(tx: Transaction, session: Session) -> list[Hold]:
    return [hold for hold in every(tx) if (hold.agent, hold.host) == (session.agent, session.host)]


def of_session(tx: Transaction, session: Session) -> list[Hold]:
    """The holds on a session's agent and model, whoever's turns they keep waiting."""
    return [hold for hold in of_agent(tx, session) if hold.model in (None, model_of(tx, session))]


def over(tx: Transaction, turn: Turn) -> list[Hold]:
    """The holds that concern a turn. The one that lasts longest comes last."""
    holds = of_session(tx, sessions.of(tx.db, turn)) if every(tx) else []
    return [hold for hold in holds if hold.guest in (None, guest_of(turn))]


def keeping(tx: Transaction, turn: Turn) -> list[Hold]:
    """The holds that a turn waits for. One that a fallback can take over waits for none."""
    if not (holds := over(tx, turn)) or turn.origin is Origin.CONTINUE:
        return holds
    return [] if fallback.successor(tx, sessions.of(tx.db, turn), turn) else holds


def is_probe(tx: Transaction, turn: Turn, hold: Hold) -> bool:
    """Whether a turn has started since the limit was last met, so its fate tells of the limit."""
    return (turn.started_at or 0) > hold.hit_at and hold in over(tx, turn)


def blocks(tx: Transaction, entry: QueueEntry, working: list[QueueEntry]) -> Wait | None:
    for hold in keeping(tx, turns.numbered(tx.db, entry.seq)) if every(tx) else ():
        running = (turns.numbered(tx.db, other.seq) for other in working)
        if hold.trial != entry.session and (
            tx.now < hold.until or any(is_probe(tx, turn, hold) for turn in running)
        ):
            return Wait("usage_limit")
    return None


def plausible(resets_at: float | None, now: float) -> float | None:
    """A reset time, unless it cannot be true."""
    return resets_at if resets_at and now - CLOCK_SKEW < resets_at < now + MAX_AHEAD else None


def next_try(resets_at: float | None, since: float, now: float) -> float:
    """When to let a turn through, for a limit that has held from `since` until now."""
    if not resets_at:
        return now + min(max(now - since, MIN_PAUSE), MAX_PAUSE)
    return resets_at if resets_at > now else now + MINUTE
