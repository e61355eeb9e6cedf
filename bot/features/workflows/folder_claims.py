"""Has a run's commands take turns with the turns, and the other runs, that use the same folder.

A step claims its session's folder first, which keeps further turns from starting there. It goes
ahead once the running turns and the earlier claims have ended.
"""

from dataclasses import dataclass

from bot.base.codec import decode
from bot.core.transaction import Transaction
from bot.features.flows import engine
from bot.features.flows.plan import FlowRun, Progress
from bot.link.repository import InFolder
from bot.sessions import folder_locks
from bot.sessions.waits import Wait
from storage import flows, slots
from storage.slots import QueueEntry
from storage.tables import Session

KIND = "workflow"


@dataclass(slots=True)
class _Memory:
    may_have_claims: bool = True
    """While it is false, a turn costs no query."""


@dataclass(frozen=True, slots=True)
class _Claim:
    flow: str
    session: Session
    is_waiting: bool


def claim(run: FlowRun, session: Session) -> bool:
    """Returns whether the step can go ahead now."""
    run.tx.services.state(_Memory).may_have_claims = True
    return _is_clear(run.tx, run.flow.id, session, _all(run.tx))


def keeps_out(tx: Transaction, entry: QueueEntry, _working: list[QueueEntry]) -> Wait | None:
    is_claimed = any(folder_locks.excludes(tx, claim.session, entry) for claim in _all(tx))
    return Wait("command_first") if is_claimed else None


def wake_the_next(tx: Transaction, _: None) -> None:
    claims = _all(tx)
    for waiting in (claim for claim in claims if claim.is_waiting):
        if _is_clear(tx, waiting.flow, waiting.session, claims):
            engine.wake(tx, waiting.flow)


def _is_clear(tx: Transaction, flow: str, session: Session, claims: list[_Claim]) -> bool:
    """Of two claims that wait, the one of the older run goes first."""
    order = [*(claim.flow for claim in claims), flow]
    ahead = (
        claim.session
        for claim in claims
        if claim.flow != flow
        and (not claim.is_waiting or order.index(claim.flow) < order.index(flow))
    )
    others: list[Session | QueueEntry] = [*slots.working(tx.db), *ahead]
    return not any(folder_locks.excludes(tx, session, other) for other in others)


def _all(tx: Transaction) -> list[_Claim]:
    if not (memory := tx.services.state(_Memory)).may_have_claims:
        return []
    runs = flows.open_of(tx.db, KIND)
    memory.may_have_claims = bool(runs)
    return [
        _Claim(flow.id, session, step.only_waits)
        for flow in runs
        if flow.state == "working"
        for step in decode(flow.progress, Progress).steps
        if not step.trouble and (step.only_waits or isinstance(step.action, InFolder))
        if (session := tx.db.get(Session, step.session))
    ]
