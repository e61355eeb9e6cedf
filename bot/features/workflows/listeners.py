"""What runs need to hear of sessions, and to tell them."""

from dataclasses import replace

from bot.core.transaction import Transaction
from bot.features.flows import engine, steps
from bot.features.workflows.folder_claims import KIND
from bot.features.workflows.plan import WorkflowRun
from bot.sessions import session_config
from bot.sessions.hooks import Allowance
from storage import flows
from storage.tables import Session, Turn


def allowance(tx: Transaction, turn: Turn, session: Session) -> Allowance | None:
    """A step's turn may do what a turn of its schedule could, unless the step asks for less."""
    flow = flows.get(tx.db, flow_id) if (flow_id := steps.flow_of(turn)) else None
    if not (flow and flow.kind == KIND):
        return None
    run = engine.load(tx, flow)
    plan = run.plan
    assert isinstance(plan, WorkflowRun)
    if not plan.starter.source:
        return None
    as_its_own = Turn(**turn.model_dump())
    as_its_own.source = plan.starter.source
    allowed = session_config.allowance_of(tx, as_its_own)
    main = run.session(flow.session_id)
    if session is not main:  # The rules are the whole run's, but a mode was chosen for one agent.
        as_its_own.session_id = main.id
        allowed = replace(allowed, rules=session_config.allowance_of(tx, as_its_own).rules)
    at_most = turn.permissions or "auto"  # A turn can start before its step is stored.
    return replace(allowed, mode=allowed.mode and session_config.strictest(allowed.mode, at_most))


def on_close(tx: Transaction, session: Session) -> None:
    if flow := flows.open_for(tx.db, KIND, session.id):
        engine.wake(tx, flow.id)
